"""Text as it is stored: trimmed, composed, and without the marks that nobody can see.

Any column may come to be a key, so the rule is the same for all.
"""

import re
import unicodedata

from lateetl_assets.warehouse.sql import Sql, Value, sql, text

_SPACES = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_NEVER_SEEN = "\xad\u200b\u2060\ufeff"
# Joiners and marks of direction shape Arabic, Hebrew, the scripts of South Asia and emoji, and no others.
_SHAPING = "\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_SHAPED = "[\u0590-\u1cff\u2600-\u2bff\ufb1d-\ufefc\U00010000-\U0001ffff]"


def normal_text(written: str) -> str:
    """What a load makes of a value.

    >>> normal_text(" cafe\\u0301\\u200b") == "caf\\xe9"
    True
    """
    marks = _NEVER_SEEN + ("" if re.search(_SHAPED, written) else _SHAPING)
    return unicodedata.normalize("NFC", re.sub(f"[{marks}]", "", written).strip(_SPACES + _SHAPING))


def normalised(written: Value) -> Sql:
    """The same in SQL, for any engine."""
    rule = """nfc_normalize(CASE WHEN NOT regexp_matches($text, $untidy) THEN $text ELSE trim(
        translate($text, CASE WHEN regexp_matches($text, $shaped) THEN $few ELSE $all END, ''), $ends
    ) END)"""
    marks, untidy = _NEVER_SEEN + _SHAPING, f"^[{_SPACES}]|[{_SPACES}]$|[{_NEVER_SEEN}{_SHAPING}]"
    holes = {
        "untidy": untidy,
        "shaped": _SHAPED,
        "few": _NEVER_SEEN,
        "all": marks,
        "ends": _SPACES + _SHAPING,
    }
    return sql(rule, text=written, **{name: text(value) for name, value in holes.items()})
