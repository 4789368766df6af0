"""What an active fact takes from other tables, and why: members, profiles, groups, headers and codes."""

from collections.abc import Iterator

from lateetl_assets.dimensions.members import NOT_APPLICABLE, SPECIAL_MEMBERS
from lateetl_assets.dimensions.time import within_history
from lateetl_assets.inspection.explain.aliases import chain_from
from lateetl_assets.inspection.explain.reading import Found, Reader, by_name, having, origin
from lateetl_assets.inspection.explain.story import Origin, Pointer
from lateetl_assets.inspection.explain.words import listed, moment, period, shown
from lateetl_assets.inspection.selections import visible_rows
from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.layout import SOURCE
from lateetl_assets.model.lookups import GroupLink, Translation
from lateetl_assets.model.merge import lacked
from lateetl_assets.model.tables import FactTable, HeaderLink
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import template


class Lookups:
    def __init__(self, reader: Reader, fact: FactTable) -> None:
        self.reader, self.fact = reader, fact
        self._versions: dict[tuple[str, int], tuple[Found, Origin | None] | None] = {}
        # The values of one source row share most of their lookups, which are told once.
        self._told: set[tuple[Origin, str]] = set()

    def aliases(self, row: Found) -> Iterator[str]:
        for link in self.fact.links:
            if link.aliases:
                yield from chain_from(self.reader, link.aliases, [row[part.name] for part in link.named])

    def pointers(self, row: Found) -> list[Pointer]:
        reasons = [
            *((link, link.surrogate_key, self._member(link, row)) for link in self.fact.links),
            *((link, link.profile_key, self._profile(link, row)) for link in self.fact.profiled),
            *((link, link.surrogate_key, self._group(link, row)) for link in self.fact.groups),
        ]
        return [Pointer(link.name, column, row[column], why) for link, column, why in reasons]

    def notes(self, row: Found, pointers: list[Pointer]) -> list[str]:
        notes = [note for note in self._notes(row, pointers) if (origin(row), note) not in self._told]
        self._told.update((origin(row), note) for note in notes)
        return notes

    def _notes(self, row: Found, pointers: list[Pointer]) -> Iterator[str]:
        fact = self.fact
        if fact.header:
            yield self._header(fact.header, row)
        for translation in fact.translations:
            yield from _translation(translation, row, translation.standard.name)
        for translation in fact.values.translations if fact.values else ():
            if translation.target.name == self._codeset_of_value(row):
                yield from _translation(translation, row, "value_text")
        for share in fact.shares:
            whole = listed({column.name: row[column.name] for column in share.over})
            basis = f"by {share.weight}" if share.weight else "equally"
            part = shown(row[share.part.name])
            yield f"Its share of {share.part.name} is {part}, divided {basis} over {whole}."
        for pointer in pointers:
            yield f"{pointer.column} is {pointer.key}: {pointer.why}."

    def _codeset_of_value(self, row: Found) -> str | None:
        assert self.fact.values
        mapping = self.fact.values.metadata
        found = self._version(mapping.target, row[mapping.surrogate_key])
        return f"codeset_{found[0]['codeset']}" if found else None

    def _member(self, link: Link, row: Found) -> str:
        key, dimension = row[link.surrogate_key], link.target
        member = f"{dimension.name} {', '.join(shown(row[part.name]) for part in link.key)}"
        if key in SPECIAL_MEMBERS:
            return f"{SPECIAL_MEMBERS[key]}, because {_lack(link, member, row)}"
        if (found := self._version(dimension, key)) is None:
            return f"{dimension.table} has no such row. Run `lateetl verify`"
        version, source = found
        if version["is_inferred"]:
            return f"an inferred member, which stands in for {member} and keeps this key when that arrives"
        if self.fact.values and link is self.fact.values.metadata:
            unit = f" in {version['unit']}" if version["unit"] else ""
            return f"{row['_name']} is mapped to {version['measurement']}{unit}, by {source}"
        told = f"{member}{' (deleted)' * version['is_deleted']}"
        if dimension.has_versions:
            names = [
                *(each.name for each in dimension.tracked),
                *(each.surrogate_key for each in dimension.followed),
            ]
            tracked = listed({name: version[name] for name in names})
            span = period(version["valid_from"], version["valid_to"])
            told += f" with {tracked}, valid {span}, {_choice(link, row)}"
        if source:
            told += f". That came in {source}, on {moment(source.received_at)}"
        if version["updated_audit_key"] >= self.reader.warehouse.state.of(self.fact.name).seen_key:
            told += f". It has changed since {self.fact.name} last loaded"
        return told

    def _version(self, dimension: DimensionTable, key: int) -> tuple[Found, Origin | None] | None:
        if (dimension.name, key) not in self._versions:
            wanted = where(dimension.table, "$column = $key", column=dimension.surrogate_key, key=key)
            found = self.reader.fetch(wanted, dimension.columns)
            self._versions[dimension.name, key] = (
                (found[0], self._source(dimension, found[0])) if found else None
            )
        return self._versions[dimension.name, key]

    def _source(self, dimension: DimensionTable, version: Found) -> Origin | None:
        """The record that starts a version or, where there is no history, the one that last set it."""
        first = template(
            "inspection/record_of_version",
            records=having(dimension.records, {part: version[part.name] for part in dimension.key}),
            datafeed_key=version["source_datafeed_key"],
            time=within_history("_effective_at"),
            valid_from=version["valid_from"],
            valid_to=version["valid_to"],
            has_versions=bool(dimension.tracked),
        )
        found = self.reader.placed(dimension, first, ())
        return origin(found[0]) if found else self.reader.delivery(version["source_datafeed_key"])

    def _profile(self, link: Link, row: Found) -> str:
        dimension, key = link.target, row[link.profile_key]
        if key in SPECIAL_MEMBERS:
            return f"{SPECIAL_MEMBERS[key]}, because there is no real {link.name}"
        wanted = where(dimension.profiles, "$column = $key", column=dimension.profile_key, key=key)
        values = "; ".join(map(listed, self.reader.fetch(wanted, dimension.of_type(4, 5))))
        return f"{values}, as of {_time(link, row) or 'now'}"

    def _group(self, link: GroupLink, row: Found) -> str:
        dimension = link.target
        members = template(
            "inspection/group_members",
            bridge=dimension.bridge,
            group_key=dimension.group_key,
            group=row[link.surrogate_key],
            dimension=dimension.table,
            key=dimension.surrogate_key,
            part=dimension.key,
        )
        columns = [*dimension.declared.key, "_key", "_role", "_rank", "_weight", "_is_inferred"]
        entries = self.reader.fetch(members, columns, last_by=["_rank", "_role", *dimension.key])
        told = "; ".join(_entry(dimension, entry) for entry in entries)
        as_of = f". Each is the version as of {_time(link, row) or 'now'}" * dimension.has_versions
        lacking = ". Not all of its members have arrived" * row[link.missing]
        return f"the group of {told}{as_of}{lacking}"

    def _header(self, header: HeaderLink, row: Found) -> str:
        parent = header.target
        key = {theirs: row[ours.name] for theirs, ours in zip(parent.declared_grain, header.key, strict=True)}
        name = f"{parent.name} {listed(by_name(key))}"
        found = self.reader.placed(parent, having(visible_rows(parent), key), ())
        if row[header.missing] or not found:
            return f"It loaded without its header, {name}."
        taken = listed({theirs: row[ours.name] for theirs, ours in header.inherited.items()})
        return f"Its header is {name}, from {origin(found[0])}{f', which gives it {taken}' * bool(taken)}."


def _lack(link: Link, member: str, row: Found) -> str:
    if row.get(SOURCE.name) in link.absent_from:
        return f"{row[SOURCE.name]} has no {link.name}"
    if any(row[lacked(name)] and row[name] is None for name in link.merged):
        return f"no row gives it a {link.name}"
    if supplier := next((each for each in link.depends_on if row[each.missing]), None):
        return f"its {'header' if isinstance(supplier, HeaderLink) else 'translation'} is missing"
    if row[link.surrogate_key] == NOT_APPLICABLE or not row[link.missing]:
        return f"{' or '.join(part.name for part in link.named)} is empty"
    if link.repair:
        return f"{member} has not arrived. It is re-keyed when that does"
    return f"{member} had not arrived when it loaded, and `repair` is false"


def _time(link: Link, row: Found) -> str | None:
    if link.as_of is None or row[link.as_of.name] is None:
        return None
    name = "its file's date" if link.as_of.name[0] == "_" else link.as_of.name
    return f"{name} {shown(row[link.as_of.name])}"


def _choice(link: Link, row: Found) -> str:
    if link.as_of is None:
        return "since this reference follows the current version"
    if (time := _time(link, row)) is None:
        return f"since the current version serves while {link.as_of.name} is empty"
    return f"chosen by {time}"


def _translation(translation: Translation, row: Found, result: str) -> Iterator[str]:
    code, standard = row[translation.key[0].name], row[result]
    codeset = translation.target.table
    if row[translation.missing]:
        stand_in = "stays empty" if standard is None else "stands for itself"
        yield f"The code {shown(code)} is not in {codeset}, so it {stand_in} until it is."
    elif standard is not None:
        yield f"{codeset} translates {shown(code)} to {shown(standard)}."


def _entry(dimension: DimensionTable, entry: Found) -> str:
    name = SPECIAL_MEMBERS.get(entry["_key"]) or ", ".join(shown(entry[part.name]) for part in dimension.key)
    about = {"key": entry["_key"], "role": entry["_role"], "rank": entry["_rank"]}
    about["weight"] = f"{entry['_weight'].normalize():f}"
    qualities = listed({quality: value for quality, value in about.items() if value is not None})
    return f"{name} ({'inferred, ' * bool(entry['_is_inferred'])}{qualities})"
