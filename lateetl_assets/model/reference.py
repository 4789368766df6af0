"""How a row names a member of a dimension, and what happens while that member is missing."""

from typing import Literal, Self

from pydantic import Field, model_validator

from lateetl_assets.model.base import Declaration, Duration, Mistake, Names, TableName

WhenMissing = Literal["infer", "unknown", "queue", "discard"]
WhenEmpty = Literal["not_applicable", "unknown", "reject", "discard"]

AS_OF_CURRENT = "current"


class Policy(Declaration):
    """The business decision about a row whose member, header, mapping or translation is missing."""

    when_missing: WhenMissing
    max_wait: Duration | None = None
    then: Literal["infer", "unknown", "discard"] | None = None

    @model_validator(mode="after")
    def _only_queues_expire(self) -> Self:
        if self.when_missing != "queue" and (self.max_wait is not None or self.then):
            raise Mistake("max_wait and then apply only to when_missing: queue", "when_missing")
        if (self.max_wait is None) != (self.then is None):
            raise Mistake("max_wait and then go together: how long to wait, and the policy after that")
        return self

    def may(self, policy: WhenMissing) -> bool:
        return policy in (self.when_missing, self.then)


class FromColumn(Declaration):
    column: str


class GroupEntry(Declaration):
    """One member of a group or, with `split`, a list of them in one column."""

    key: Names = Field(min_length=1)
    split: str | None = Field(None, min_length=1)
    role: str | FromColumn | None = None
    rank: int | FromColumn | None = None
    weight: float | FromColumn | None = None


class Reference(Policy):
    dimension: TableName | None = None
    key: Names = ()
    when_empty: WhenEmpty | None = None

    @property
    def on_empty_key(self) -> WhenEmpty:
        implied: dict[str, WhenEmpty] = {"discard": "discard", "queue": "reject"}
        return self.when_empty or implied.get(self.when_missing, "unknown")


class DimensionReference(Reference):
    as_of: Literal["current"] | None = None


class FactReference(Reference):
    group: tuple[GroupEntry, ...] = ()
    across_rows: bool = False
    repair: bool = True
    as_of: str | None = None
    carry: dict[str, str] = Field(default_factory=dict)
    fallback: Literal["enterprise_id", "value_kind"] | None = None

    @model_validator(mode="after")
    def _names_a_member_or_a_group(self) -> Self:
        if bool(self.key) == bool(self.group):
            raise Mistake("give either key (the columns that name one member) or group")
        if self.across_rows and not self.group:
            raise Mistake("across_rows gathers a group, so it needs group", "across_rows")
        if self.carry and not self.may("infer"):
            raise Mistake("carry fills inferred members, so it needs the policy infer", "carry")
        for_one_member = {
            "carry": self.carry,
            "fallback": self.fallback,
            "repair": not self.repair,
            "when_empty": self.when_empty == "reject",
        }
        for key, is_set in for_one_member.items():
            if self.group and is_set:
                raise Mistake(f"a group cannot take this value of {key}", key)
        return self
