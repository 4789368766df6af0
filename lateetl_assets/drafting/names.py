"""What the names of files and columns suggest."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_ID = r"_?(id|uuid|key)|(^|_)(code|no|nr|num|number|ref|sku)"


def snake_case(name: str) -> str:
    """
    >>> snake_case("Unit Price (EUR)"), snake_case("customerID"), snake_case("Größe")
    ('unit_price_eur', 'customer_id', 'größe')
    """
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", parted).strip("_").lower()


def table_name(name: str) -> str:
    """
    >>> table_name("Cafés 2"), table_name("Straße"), table_name("2024")
    ('cafes_2', 'strasse', 'source_2024')
    """
    unaccented = unicodedata.normalize("NFKD", name.replace("ß", "ss"))
    plain = snake_case(unaccented.encode("ascii", "ignore").decode())
    return plain if plain[:1].isalpha() else f"source_{plain}".rstrip("_")


def singular(name: str, headers: Iterable[str] = ()) -> str:
    """By the rules of English, unless a header shows how the word is spelled.

    >>> [singular(name) for name in ("dim_cities", "addresses", "status", "statuses", "boxes", "warehouses")]
    ['city', 'address', 'status', 'status', 'box', 'warehouse']
    >>> singular("movies", ["Movie ID"]), singular("menus", ["menu_code"])
    ('movie', 'menu')
    """
    name = re.sub(r"^(dim|raw|src|stg|tbl)_(?=[a-z])", "", name)
    stems = {without_id(snake_case(header)) for header in headers}
    if name[:-1] in stems and re.fullmatch(".+s", name):
        return name[:-1]
    plural_ending = r"(?<=ss|ch|sh)es$|(?<=x)es$|(?<=[^ao]us)es$|(?<=[^sui])s$"
    return re.sub(plural_ending, "", re.sub(r"(?<=.)ies$", "y", name))


def common_prefix(columns: Sequence[str]) -> str:
    """
    >>> common_prefix(["o_orderkey", "o_clerk"]), common_prefix(["order_id", "order_date"])
    ('o_', '')
    """
    first, *others = (re.sub(r"(?<=_).*", "", name) for name in columns)
    return first if others and set(others) == {first} and re.fullmatch(r"[a-z]{1,3}_", first) else ""


def unused(name: str, taken: set[str]) -> str:
    """Take the name or, if it is gone, the first free one with a number."""
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    taken.add(chosen := next(each for each in (name, *numbered) if each not in taken))
    return chosen


def is_id(column: str) -> bool:
    return without_id(column) != column


def without_id(column: str) -> str:
    """
    >>> [without_id(name) for name in ("patientid", "store_code", "amount_paid")]
    ['patient', 'store', 'amount_paid']
    """
    is_a_word = re.search(r"(pa|val|gr|hum|liqu|flu|vo)id$|(tur|mon|don|hoc|whis|joc)key$", column)
    return column if is_a_word else re.sub(f"({_ID})$", "", column)


def names_entity(column: str, entity: str) -> bool:
    """Whether a column is named for one of these, as `ship_to_customer_id` is for a customer."""
    return without_id(column).replace("_", "").endswith(entity.replace("_", ""))


def may_refer(column: str) -> bool:
    return is_id(column) or bool(re.search(r"(_by|_via|_to|manager|parent|owner)$", column))


def hints_at(column: str, entity: str) -> bool:
    """Whether a column has a word that begins as the entity does, or a role that such a person has.

    >>> hints_at("ship_via", "shipper"), hints_at("support_rep_id", "employee")
    (True, True)
    """
    role = (
        r"(^|_)(rep|agent|manager|mgr|boss|owner|author|assignee|approver|clerk|cashier|by|reports_to)($|_)"
    )
    is_person = re.search(r"(employee|emp|staff|user|person|people|worker|agent)$", entity)
    words = (word for word in without_id(column).split("_") if len(word) > 3)
    return any(entity.startswith(word) for word in words) or bool(is_person and re.search(role, column))


def is_name(column: str, entity: str) -> bool:
    """People and things have a name. Events do not, though they may mention one, such as `ship_name`."""
    own = rf"({re.escape(entity.replace('_', ''))}|first|last|full|given|family|company|user|display)"
    return bool(re.fullmatch(rf"{own}?(name|title)|name(first|last)|surname", column.replace("_", "")))


def is_secret(column: str) -> bool:
    """
    >>> [is_secret(name) for name in ("password_hash", "api_key", "reset_token", "token_count", "passenger")]
    [True, True, True, False, False]
    """
    secret = (
        r"pass_?(word|wd|phrase)|pwd|secret|token|(api|access|private)_?key|cvv|cvc|ssn|card_?(number|no)"
    )
    return bool(re.search(rf"(^|_)({secret})(_(hash|digest|salt))?$", column))


def is_label(column: str) -> bool:
    """Digits that are never summed, and that may gain a letter or a leading zero any day."""
    return bool(re.search(r"zip|postal|phone|code$|(^|_)(sku|ean|isbn|fax)($|_)", column))


def is_money(column: str) -> bool:
    return bool(re.search(r"amount|price|cost|revenue|freight|(^|_)(fee|tax|total)$", column))


def is_sum(column: str) -> bool:
    """Money that changes hands, as opposed to a price or a limit."""
    return bool(re.search(r"amount|total|revenue", column))


def is_line_number(column: str) -> bool:
    return bool(re.search(r"(^|_)(line|seq|sequence|position|pos|item)(number)?$", without_id(column)))


def is_of_lines(entity: str) -> bool:
    return bool(re.search(r"(line|item|detail|position)$", entity))


def is_write_time(column: str) -> bool:
    return bool(re.search(r"update|modified|changed|edited", column))


def is_change_time(column: str) -> bool:
    return is_write_time(column) or bool(re.search(r"effective|valid_from|as_of", column))


def is_other_time(column: str) -> bool:
    """A time that a row mentions, though it is not when the row's event happened."""
    return bool(re.search(r"birth|deadline|expir|(^|_)(due|dob|born|end|ends|until)($|_)", column))


def is_deletion_mark(column: str) -> bool:
    return column.endswith("deleted")
