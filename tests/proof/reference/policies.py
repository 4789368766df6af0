"""What happens to a row that lacks something."""

from datetime import timedelta

UNKNOWN, NOT_APPLICABLE = -1, -2


def when_missing(declared, row, now):
    if "max_wait" in declared and now - row.received_at >= timedelta(days=int(declared["max_wait"][:-1])):
        return declared["then"]
    return declared["when_missing"]


def when_empty(declared):
    implied = {"discard": "discard", "queue": "reject"}.get(declared["when_missing"], "unknown")
    return declared.get("when_empty", implied)


def verdict(policies):
    """Discard beats queue, and queue beats loading."""
    return next((policy for policy in ("discard", "queue") if policy in policies), "load")


def required_keys(references):
    rejecting = [each for each in references.values() if "key" in each and when_empty(each) == "reject"]
    return [name for each in rejecting for name in each["key"]]


def folded(value):
    return value.lower() if isinstance(value, str) else value
