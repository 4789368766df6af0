"""What each column of a public table means: ours in our words, and users' in theirs."""

from collections.abc import Iterator

from lateetl_assets.model.calendar import OWN_DAYS
from lateetl_assets.model.dimension_table import AliasTable, DimensionTable
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import FactTable, StarTable

_OURS = {
    "valid_from": "When this version starts, in UTC.",
    "valid_to": "When this version ends, in UTC. That moment belongs to the next one.",
    "is_current": "True on the member's last version.",
    "is_inferred": "True while the member is known only from the rows that name it.",
    "is_deleted": "True on a version in which the member is deleted.",
    "created_audit_key": "The load that first wrote the row. Joins to dim_audit.",
    "updated_audit_key": "The load that last changed the row. Joins to dim_audit.",
    "audit_key": "The load that last changed the row, and the row's quality indicators. Joins to dim_audit.",
    "source_datafeed_key": "The delivery that gave this version. Joins to dim_datafeed.",
    "datafeed_key": "The delivery that brought the row. Joins to dim_datafeed.",
    "data_state_key": "Whether the row is active or superseded. Joins to dim_data_state.",
    "value_number": "The observed value, if it is a number.",
    "value_text": "The observed value, if it is text or a translated code.",
    "value_original": "The observed value as it came.",
}
# Of the dimensions that hold codesets and the mappings of values.
_OF_VOCABULARIES = {
    "source": "The source to which this applies, or * for any.",
    "code": "The source's own code.",
    "standard": "The code that it is translated into.",
    "name": "The source's name for the value, or its column.",
    "measurement": "What the value measures.",
    "unit": "The value's unit.",
    "type": "Whether the value is a number or text.",
    "codeset": "The codeset that translates the value.",
}
_SPECIAL = "-1 is Unknown, and -2 is Not applicable."


def column_meanings(star: Star, table: StarTable) -> dict[str, str]:
    is_vocabulary = isinstance(table, DimensionTable) and table.name not in (*star.model.dimensions, OWN_DAYS)
    derived = _of_dimension(table) if isinstance(table, DimensionTable) else _of_fact(table)
    declared = {name: column.description.text for name, column in table.declared.columns.items()}
    return _OURS | dict(derived) | dict(_of_links(table)) | (_OF_VOCABULARIES if is_vocabulary else declared)


def _of_dimension(table: DimensionTable) -> Iterator[tuple[str, str]]:
    row = "version" if table.has_versions else "member"
    yield table.surrogate_key, f"The {row}'s surrogate key. {_SPECIAL}"
    yield table.profile_key, f"The member's current profile. Joins to {table.profiles}."
    if isinstance(table, AliasTable):
        for part, to, final in zip(table.key, table.to, table.final, strict=True):
            yield part.name, "The key that stands for another."
            yield to.name, "The key that it was said to stand for."
            yield final.name, "The key at the end of the chain, to whose member facts go."
    for column in table.of_type(3, 6):
        yield f"{column.name}_current", f"The member's latest {column.name}."
        yield f"{column.name}_previous", f"The member's last different {column.name}."


def _of_fact(table: FactTable) -> Iterator[tuple[str, str]]:
    for key, column in table.dates.items():
        day = column.name if column and not column.name.startswith("_") else "the event"
        yield key, f"The date of {day}, as YYYYMMDD. Joins to dim_{key.removesuffix('_key')}."
    for each in table.translations:
        yield each.key[0].name, f"{each.standard.name} as it came, before {each.target.table} translated it."
    for link in table.profiled:
        yield (
            link.profile_key,
            f"The profile of the row's {link.name} at its time. Joins to {link.target.profiles}.",
        )


def _of_links(table: StarTable) -> Iterator[tuple[str, str]]:
    for link in (*table.links, *(table.groups if isinstance(table, FactTable) else ())):
        if isinstance(link, GroupLink):
            yield link.surrogate_key, f"The row's group of {link.name}. Joins to {link.target.bridge}."
        else:
            yield link.surrogate_key, f"The row's {link.name}. Joins to dim_{link.name}. {_SPECIAL}"
