"""What facts are filed under: their month, a column of their own, or an attribute that they refer to."""

from collections.abc import Callable, Iterator
from functools import partial

from lateetl_assets.dimensions.calendar import CALENDAR
from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.diff.movements import by_month, changes_between
from lateetl_assets.model.base import choices
from lateetl_assets.model.calendar import calendar_columns
from lateetl_assets.model.dimension_table import Link
from lateetl_assets.model.tables import FactTable
from lateetl_assets.model.types import TEXT
from lateetl_assets.schema.earlier import EarlierState
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import Sql, cast, select, template, text

# Gives facts their `_label` in the later state, their `_former_label`, and `_relabelled_by`, a cause.
Labeller = Callable[[Sql], Sql]


class Labels:
    def __init__(
        self, warehouse: Warehouse, fact: FactTable, earlier: EarlierState, later: EarlierState
    ) -> None:
        self._warehouse, self._fact, self._earlier, self._later = warehouse, fact, earlier, later

    def by(self, name: str | None) -> Labeller:
        if name is None:
            return lambda rows: _fixed("_label", by_month(rows))
        known = dict(self._labellers())
        for each, labeller in known.items():
            if each.lower() == name.lower():
                return labeller
        raise UsageError(f"{self._fact.name} cannot be grouped by {name!r}. {choices(name, known)}")

    def _labellers(self) -> Iterator[tuple[str, Labeller]]:
        for name in self._fact.shown:
            yield name, partial(_of_own, name)
        for link in self._fact.links:
            dimension = link.target
            for column in (*dimension.key, *dimension.attributes):
                yield f"{link.name}.{column.name}", partial(self._of_member, link, column.name)
            for column in dimension.of_type(4, 5):
                yield f"{link.name}.{column.name}", partial(self._of_profile, link, column.name)
        for key in self._fact.dates:
            for column in calendar_columns(self._later.star.model.calendar):
                yield f"{key.removesuffix('_key')}.{column.name}", partial(self._of_day, key, column.name)

    def _of_member(self, link: Link, attribute: str, rows: Sql) -> Sql:
        dimension, key = link.target, link.target.surrogate_key
        changes = changes_between(self._warehouse, dimension, 0, self._later.key)
        return template(
            "inspection/labelled",
            rows=rows,
            key=link.surrogate_key,
            earlier=_labels(self._earlier.tables[dimension.table], key, attribute),
            later=template("inspection/last_labels", changes=changes, key=key, attribute=attribute),
        )

    def _of_profile(self, link: Link, attribute: str, rows: Sql) -> Sql:
        """A profile never changes, and the earlier state also has those that came later."""
        dimension = link.target
        profiles = _labels(self._earlier.tables[dimension.profiles], dimension.profile_key, attribute)
        return template(
            "inspection/labelled", rows=rows, key=link.profile_key, earlier=profiles, later=profiles
        )

    def _of_day(self, key: str, attribute: str, rows: Sql) -> Sql:
        earlier, later = (
            _labels(each.tables[CALENDAR], "date_key", attribute) for each in (self._earlier, self._later)
        )
        return template("inspection/labelled", rows=rows, key=key, earlier=earlier, later=later)


def _labels(members: Sql, key: str, attribute: str) -> Sql:
    return select({"_member": key, "_label": attribute, "_relabelled_by": text("overwritten")}, members)


def _of_own(column: str, rows: Sql) -> Sql:
    return _fixed(column, select({"_label": column}, rows, keep_all=True))


def _fixed(column: str, rows: Sql) -> Sql:
    return select({"_former_label": column, "_relabelled_by": cast(None, TEXT)}, rows, keep_all=True)
