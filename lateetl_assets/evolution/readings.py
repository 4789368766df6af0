"""How a source is read before and after a change of model, and what its stored rows can tell of that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from lateetl_assets.intake.values.headers import Wanted, header_key
from lateetl_assets.model.feed import Feed, FeedField, name_in
from lateetl_assets.model.merge import SOURCE_RANK
from lateetl_assets.model.types import TEXT

_SPELLING = ("header", "encoding", "escape", "nulls", "date_format", "decimal")
# What these put in a value's place cannot be told from a delivered value.
_OVERWRITING = ("nulls", "default")
# A change to one of these cuts a file into other rows.
_CUTTING = ("format", "delimiter", "sheet")


@dataclass(frozen=True, eq=False)
class Reading:
    old: Feed
    new: Feed
    # The name of each new field that has stored values -> the name that it had.
    origins: Mapping[str, str]

    @cached_property
    def changed(self) -> set[str]:
        """The fields to which a row would now give other values, new ones too."""
        changed = {field.name for field in self.new.fields if self._is_read_differently(field)}
        while more := {name for name in self._wanted.derived if changed & {*self._fields_in(name)}} - changed:
            changed |= more
        return changed | {field.name for field in self.new.fields if field.lack_of in changed}

    @cached_property
    def filters_differently(self) -> bool:
        is_affected = self.new.filter and (self._is_respelled or self.changed & {*self._fields_in(None)})
        return self.has_other_filter or bool(is_affected)

    @property
    def has_other_filter(self) -> bool:
        return self.old.filter != self.new.filter

    @property
    def has_same_rows(self) -> bool:
        return all(getattr(self.old.source, key) == getattr(self.new.source, key) for key in _CUTTING)

    @property
    def out_of_reach(self) -> list[str]:
        """Each changed rule whose inputs the stored rows lack."""
        sources = self.old.source, self.new.source
        of_source = [f"the `{key}`" for key in _SPELLING if _is_withdrawn(key, *sources)]
        of_fields = [f"the `{key}` of {each.name}" for each in self.new.fields for key in self._lacking(each)]
        lacks_inputs = self.has_other_filter and not self._can_compute(None)
        return of_source + of_fields + ["the filter"] * lacks_inputs

    @property
    def rounded_otherwise(self) -> list[str]:
        """The fields that were rounded, and would not be rounded so now."""
        pairs = ((self._origin(field), field) for field in self.new.fields)
        return [
            new.name
            for old, new in pairs
            if old and _rounding(old) not in (None, _rounding(new))
            if not (new.derive and self._can_compute(new.name))
        ]

    @property
    def computed(self) -> set[str]:
        """The fields whose values stored rows can give without a file."""
        fields = (field for field in self.new.fields if field.derive or field.name not in self.changed)
        return {field.name for field in fields if self._is_known(field.name)}

    @property
    def needs_stored_rows(self) -> bool:
        can_filter = self.filters_differently and self._can_compute(None)
        return can_filter or any(map(self._can_compute, self.changed))

    @property
    def of_files(self) -> Feed:
        """An old file may lack a new column, and a row that has loaded is not rejected for an empty one."""

        def relaxed(field: FeedField) -> FeedField:
            old = self._origin(field)
            is_needed = old is not None and field.name in self.changed and not field.optional
            is_stricter = field.when_empty == "reject" and (old is None or old.when_empty != "reject")
            return replace(
                field, optional=not is_needed, when_empty=None if is_stricter else field.when_empty
            )

        return unscreened(replace(self.new, fields=tuple(map(relaxed, self.new.fields))))

    @cached_property
    def of_stored_rows(self) -> tuple[Feed, dict[str, str]]:
        """A feed that reads stored rows as a source, and the stored column for each of that source's."""
        columns, fields = dict(self._stored_headers.values()), []
        for field in (each for each in self.of_files.fields if each.name in self._kept):
            old = self._origin(field)
            if field.name in self.changed and self._can_compute(field.name):
                fields.append(field)
            elif old:
                is_plain = old.header and columns.get(old.header) == old.name
                header = old.header if is_plain else f"{field.name} as stored"
                columns[str(header)] = old.name
                fields.append(FeedField(field.name, field.type, header, identifies=field.identifies))
            else:
                # Of a new column that nothing gives, a partial row says nothing.
                is_lacked = field.lack_of and field.lack_of not in self.origins
                fields.append(FeedField(field.name, field.type, None, default=True if is_lacked else None))
        condition = self.new.filter if self.filters_differently and self._can_compute(None) else None
        return replace(self.of_files, fields=tuple(fields), filter=condition, adjusted=None), columns

    def _origin(self, field: FeedField) -> FeedField | None:
        name = self.origins.get(field.name, field.name if field.name not in self._kept else None)
        return next((each for each in self.old.fields if each.name == name), None)

    def _is_read_differently(self, field: FeedField) -> bool:
        if (old := self._origin(field)) is None or (self._is_respelled and (field.header or field.derive)):
            return True
        # A number or a time has lost its spelling, a rounded or computed one its digits, and a deletion
        # whatever did not fit the old type.
        is_lossy = field.type == TEXT or field.round or field.derive or self.new.deleted
        needs_source = field.type != old.type and bool(is_lossy)
        is_needed_of_deletions = bool(self.new.deleted) and field.identifies > old.identifies
        return needs_source or is_needed_of_deletions or _rules(field) != _rules(old)

    def _lacking(self, field: FeedField) -> list[str]:
        """The keys of a field that stored rows cannot follow."""
        if not ((old := self._origin(field)) and (old.header or old.derive) and field.name in self.changed):
            return []
        keys = [key for key in _OVERWRITING if _is_withdrawn(key, old, field)]
        if self._can_compute(field.name):
            return keys
        if old.derive != field.derive or self.changed & {*self._fields_in(field.name)}:
            return [*keys, "derive"]
        return keys + ["from"] * bool(field.header and _header_keys(old).isdisjoint(_header_keys(field)))

    def _can_compute(self, name: str | None) -> bool:
        """Whether stored rows give a changed field, or with None the filter, all that it needs."""
        field = next((each for each in self.new.fields if each.name == name), None)
        if field and name not in self.changed:
            return True
        if field and field.lack_of:
            return field.lack_of in self.changed and self._can_compute(field.lack_of)
        if field and not field.derive:
            is_new = self._origin(field) is None or name == SOURCE_RANK.name
            is_constant = is_new and field.default is not None
            return name in self._kept and (is_constant or any(map(self._is_stored, field.headers)))
        if (expression := self._expression(name)) is None:
            return True
        columns = (
            each for each in expression.find_all(exp.Column) if not self._wanted.field_meant(each, name)
        )
        # A row that turns bad is kept as its source's columns, and groups and values are not stored as such.
        is_plain = not self.new.values and len(self._kept) == len(self.new.fields)
        return (
            is_plain
            and all(self._is_stored(name_in(each), as_text=True) for each in columns)
            and all(self._is_known(each) for each in self._fields_in(name))
        )

    def _is_known(self, name: str) -> bool:
        """A plain column keeps its stored values where it cannot be read again."""
        field = next(each for each in self.new.fields if each.name == name)
        is_kept = not field.derive and self._origin(field) is not None
        has_inputs = bool(field.derive) or any(map(self._is_stored, field.headers))
        return is_kept or (has_inputs and self._can_compute(name))

    def _is_stored(self, header: str, *, as_text: bool = False) -> bool:
        """A time does not keep the spelling that a formula would take apart. A partial row may lack any."""
        _, name = self._stored_headers.get(header_key(header), (None, None))
        whole = (each for each in self.old.fields if not each.may_lack)
        return any(each.name == name and not (as_text and each.type.is_time) for each in whole)

    def _expression(self, name: str | None) -> exp.Expr | None:
        return self._wanted.filter if name is None else self._wanted.derived.get(name)

    def _fields_in(self, name: str | None) -> list[str]:
        expression = self._expression(name)
        return [] if expression is None else self._wanted.fields_in(expression, name)

    @cached_property
    def _wanted(self) -> Wanted:
        return Wanted(self.new)

    @cached_property
    def _is_respelled(self) -> bool:
        old, new = ([getattr(each.source, key) for key in _SPELLING] for each in (self.old, self.new))
        return old != new or self.old.adjusted != self.new.adjusted

    @cached_property
    def _stored_headers(self) -> dict[str, tuple[str, str]]:
        plain = (each for each in self.old.fields if each.header and not each.derive and not each.is_entry)
        return {header_key(str(each.header)): (str(each.header), each.name) for each in plain}

    @cached_property
    def _kept(self) -> set[str]:
        return {field.name for field in self.new.fields if not field.is_entry}


def unscreened(feed: Feed) -> Feed:
    """Expectations and learned bounds judged each delivery as it came. Observed values stay as they are."""
    fields = tuple(
        replace(each, bounds=None) if isinstance(each.bounds, str) else each for each in feed.fields
    )
    return replace(feed, fields=fields, values=None, expectations=())


def lenient(feed: Feed) -> Feed:
    """The feed with no demands, so that any row gives the fields that can be read."""
    fields = tuple(replace(field, optional=True, bounds=None) for field in feed.fields)
    return replace(unscreened(feed), fields=fields, filter=None, adjusted=None)


def _is_withdrawn(key: str, old: object, new: object) -> bool:
    """Whether a rule that stored rows were read by holds no longer. A list may have grown."""
    was, now = getattr(old, key), getattr(new, key)
    if key == "nulls":
        return not {*was} <= {*now}
    if key == "header" and was and now:
        now = now[: len(was)]
    return was not in (None, now)


def _rounding(field: FeedField) -> object:
    return (field.type.kind, field.type.scale) if field.round else None


def _header_keys(field: FeedField) -> set[str]:
    return {header_key(each) for each in field.headers}


def _rules(field: FeedField) -> object:
    bounds = None if isinstance(field.bounds, str) else field.bounds
    read_from = [header_key(each) for each in field.headers], field.fallback_header, field.split
    return (
        read_from,
        field.derive,
        field.nulls,
        field.round,
        field.default,
        field.default is not None and field.dates_the_row,
        bounds,
        field.when_empty == "flag",
        field.may_lack,
    )
