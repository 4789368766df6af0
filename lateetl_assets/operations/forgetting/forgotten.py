"""Members that have been forgotten stay so: their values are blanked before any row is stored."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.values.raw import BLANK_RAW, TEXT_KEY, has_key
from lateetl_assets.loading.landing import landing_of
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.layout import SOURCE
from lateetl_assets.operations.forgetting.personal_data import Location, locations
from lateetl_assets.operations.forgetting.subjects import forgotten_subjects, requests
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.engine import Row, values
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import Sql, Value, comparable, select, sql, template, text
from lateetl_assets.warehouse.text import normalised
from lateetl_assets.words import counted

BLANK_REASON = "its values were blanked, because it names a forgotten member"
# A reject that only mentions the member may have its values in any column.
_UNLESS_FORGOTTEN = """CASE
    WHEN NOT (_is_forgotten AND ($is_personal OR (_rejection IS NOT NULL AND NOT _is_named))) THEN $name
END"""


class ForgetfulIntake(Intake):
    def __init__(self, warehouse: Warehouse, frames: Mapping[str, object] | None = None) -> None:
        super().__init__(warehouse.engine, landing_of(warehouse), frames)
        self._warehouse = warehouse

    @contextmanager
    def stage(self, feed: Feed, deliveries: Sequence[Delivery]) -> Iterator[Staged]:
        with super().stage(feed, deliveries) as staged:
            yield self._blanked(feed, staged)

    @contextmanager
    def restage(self, feed: Feed, rejects: Iterable[tuple[int, int, str, str]]) -> Iterator[Staged]:
        with super().restage(feed, rejects) as staged:
            yield self._blanked(feed, staged)

    def _blanked(self, feed: Feed, staged: Staged) -> Staged:
        star, state = self._warehouse.star, self._warehouse.state
        for request in (each for each in requests(state) if each.dimension == feed.table):
            if feed.table in star.dimensions and not request.columns_in(star.dimensions[feed.table]):
                columns = ", ".join(request.headers)
                raise LateEtlError(f"its forgotten members are known by {columns}, which it must declare")
        for subjects in forgotten_subjects(star, state):
            for location in locations(star, subjects):
                names = self._names(location) if location.table.name == feed.table else []
                if names and staged.rows is not None:
                    marked = with_mark(staged.rows, feed, location, names)
                    self._tell(staged, marked, location)
                    staged.rows = _blank(marked, feed, location)
        return staged

    def _names(self, location: Location) -> Sequence[Row]:
        """During a change of model, stored rows may lack the columns that stand-ins are read from."""
        if location.stand_in and self._warehouse.state.get("model version") != self._warehouse.star.version:
            return []
        return location.names(self._engine)

    def _tell(self, staged: Staged, marked: Sql, location: Location) -> None:
        counting = """
            SELECT datafeed_key, count(*) FROM $marked AS marked
            WHERE _is_forgotten AND ($has_values OR _raw IS NOT NULL) GROUP BY datafeed_key
        """
        query = sql(counting, marked=marked, has_values=bool(location.personal))
        engine = DuckDBEngine(self._engine.local) if staged.is_local else self._engine
        for key, count in engine.rows(query):
            staged.notes.setdefault(key, []).append(
                f"it still has the values of a forgotten {location.subjects.dimension.name}, "
                f"in {counted(count)}. They were blanked"
            )


def with_mark(staged: Sql, feed: Feed, location: Location, names: Sequence[Row]) -> Sql:
    """Staged rows with `_is_forgotten`. In a malformed row the key may be anywhere, so any mention counts."""
    given = {SOURCE.name, *(field.name for field in feed.fields)}
    is_keyed = bool(location.key) and all(part.name in given for part in location.key)
    spellings = (re.escape(json.dumps(str(each[0]), ensure_ascii=False)[1:-1].lower()) for each in names)
    return template(
        "operations/mark_forgotten",
        rows=select({SOURCE.name: text(feed.source_name)}, staged, keep_all=True),
        members=values(location.key or location.subjects.key, names),
        key=comparable(location.key if is_keyed else ()),
        is_keyed=is_keyed,
        raw=normalised("_raw"),
        is_malformed=has_key("_raw", TEXT_KEY),
        mention=text(rf"(^|[^\pL\pN]|\\[tnr])({'|'.join(spellings)})([^\pL\pN]|$)"),
    )


def _blank(marked: Sql, feed: Feed, location: Location) -> Sql:
    names = ["datafeed_key", "_line", "_flags", "_is_filtered", *(field.name for field in feed.fields)]
    names += ["_name", "_value", "_number"] if feed.values else []
    columns: dict[str, Value] = {name: name for name in names}
    for name in (field.name for field in feed.fields):
        columns[name] = sql(_UNLESS_FORGOTTEN, name=name, is_personal=name in location.personal)
    for name, blank in (("_raw", BLANK_RAW), ("_rejection", BLANK_REASON)):
        choice = "CASE WHEN _is_forgotten AND $name IS NOT NULL THEN $blank ELSE $name END"
        columns[name] = sql(choice, name=name, blank=text(blank))
    return select(columns, marked)
