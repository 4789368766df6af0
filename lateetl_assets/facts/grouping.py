"""A reference to several members, from a row's list of entries to the key of its group."""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.dimensions.aliases import resolved_entries
from lateetl_assets.dimensions.groups import entry_key, find_groups
from lateetl_assets.dimensions.members import infer_members, key_when_empty, spelled_key
from lateetl_assets.dimensions.time import lookup_time
from lateetl_assets.facts.lookups import (
    applied_policy,
    discards_empty,
    is_absent,
    sorted_if_long,
    version_holds,
)
from lateetl_assets.facts.stored import IS_LOADED, former
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import Transform, where
from lateetl_assets.warehouse.sql import (
    Hole,
    Sql,
    Value,
    comparable,
    numbered,
    select,
    sql,
    template,
    text,
    union_all,
)

# Sorting the entries of many cases at once would take more memory than all the rest of a load.
_QUARTERS = [
    "signature < '4'",
    "signature >= '4' AND signature < '8'",
    "signature >= '8' AND signature < 'c'",
    "signature >= 'c'",
]


class Grouping:
    """Rows that have the same entries, time and policy are the same case, which is worked out once."""

    def __init__(self, fact: FactTable, link: GroupLink, execution: Execution) -> None:
        self.fact, self.link, self.execution = fact, link, execution
        self._lists, self._lacks_any = resolved_entries(link), False
        self._policy = applied_policy(link, execution)
        self._special_key = sql(
            "CASE WHEN $is_absent THEN -2 ELSE $empty END",
            is_absent=is_absent(link),
            empty=key_when_empty(link),
        )

    def look_up(self, rows: Value) -> Sql:
        """Add whether any of the row's members is missing, and the policy that this calls for."""
        link, rows = self.link, self._with_whole_lists(rows)
        lacking = template(
            "facts/group_lacks",
            rows=rows,
            whole_list=link.whole_list,
            spelled=sql("entry.$spelled", spelled=spelled_key(entry_key(link.target))),
            **self._member_holes(),
        )
        lacks = self.execution.engine.work_table("lacks", lacking)
        self._lacks_any = bool(lacks)
        return template(
            "facts/group_verdict",
            rows=rows,
            lacks=lacks.name,
            whole_list=link.whole_list,
            policy=self._policy,
            special_key=self._special_key,
            reference=text(link.name),
            discards_empty=sql(
                "$discards AND $key IS NULL", discards=discards_empty(link), key=former(link.surrogate_key)
            ),
            is_broken=link.is_broken,
            missing=link.missing,
            applied=link.applied,
            complaint=link.complaint,
        )

    def assign(self, judged: Sql) -> Transform:
        """Infer what active rows lack, find or make the groups, and give the step that adds their keys."""
        link, engine = self.link, self.execution.engine
        if self._lacks_any and link.policy.may("infer"):
            self._infer(judged)
        case: dict[str, Value] = {
            "signature": link.whole_list,
            "_time": lookup_time(link.as_of if link.target.has_versions else None, self.fact.timezone),
            "_infers": sql("$policy = 'infer'", policy=self._policy),
            "_special_key": self._special_key,
        }
        holes: dict[str, Hole] = {"name": [*case], "value": [*case.values()]}
        cases = engine.work_table("cases", template("facts/cases", rows=where(judged, IS_LOADED), **holes))
        parts = _QUARTERS if engine.are_many(cases.rows) else ["true"]
        groups = union_all([self._groups_of(where(cases.name, part)) for part in parts])
        holes |= {"cases": cases.name, "groups": groups, "group_key": link.surrogate_key}
        return lambda rows: template("facts/take_group", rows=rows, **holes)

    def _infer(self, judged: Sql) -> None:
        link, key = self.link, entry_key(self.link.target)
        holes: dict[str, Hole] = {"whole_list": link.whole_list, "applied": link.applied, "key": key}
        orphans = template("facts/group_orphans", rows=judged, lists=self._lists, **holes)
        infer_members(link.target, orphans, key, self.execution)

    def _groups_of(self, cases: Sql) -> Sql:
        link = self.link
        members = template(
            "facts/group_members",
            cases=cases,
            key=entry_key(link.target),
            dimension_key=link.target.surrogate_key,
            holds=version_holds(link, "_time"),
            **self._member_holes(),
        )
        return find_groups(link.target, sorted_if_long(members, link, self.execution), self.execution)

    def _member_holes(self) -> dict[str, Hole]:
        dimension = self.link.target
        return {
            "lists": self._lists,
            "dimension": dimension.table,
            "member_key": comparable(dimension.key),
            "compared_key": comparable(entry_key(dimension)),
        }

    def _with_whole_lists(self, rows: Value) -> Value:
        link, fact = self.link, self.fact
        if not link.across_rows:
            return select({link.is_broken: False}, rows, keep_all=True)
        gathering = template(
            "facts/gather",
            rows=rows,
            grain=comparable(fact.grain),
            part=numbered("part", fact.grain),
            version=fact.version_at,
            stage=numbered("version", fact.version_at),
            signature=link.key[0],
            whole_list=link.whole_list,
            is_broken=link.is_broken,
            has_members=link.has_members,
            batch=f"_{link.name}_batch",
        )
        gathered = self.execution.engine.work_table("gathered", gathering).name
        self._lists = template(
            "facts/whole_lists",
            rows=gathered,
            lists=self._lists,
            key=entry_key(link.target),
            signature=link.key[0],
            whole_list=link.whole_list,
        )
        return gathered
