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
from lateetl_assets.facts.stored import former
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import Transform, where
from lateetl_assets.warehouse.sql import Hole, Sql, Value, comparable, numbered, select, sql, template, text


class Grouping:
    """Rows that have the same entries, time and policy are the same case, which is worked out once."""

    def __init__(self, fact: FactTable, link: GroupLink, execution: Execution) -> None:
        self.fact, self.link, self.execution = fact, link, execution
        self._cases, self._lists = "", resolved_entries(link)

    def look_up(self, rows: Value) -> Sql:
        """Add the row's case, and whether any of its members is missing."""
        link, rows = self.link, self._with_whole_lists(rows)
        special_key = "CASE WHEN $is_absent THEN -2 ELSE $empty END"
        case = {
            "_time": lookup_time(link.as_of if link.target.has_versions else None, self.fact.timezone),
            "_policy": applied_policy(link, self.execution),
            "_special_key": sql(special_key, is_absent=is_absent(link), empty=key_when_empty(link)),
        }
        holes: dict[str, Hole] = {"whole_list": link.whole_list, "name": [*case], "value": [*case.values()]}
        cases = template("facts/cases", rows=rows, **holes)
        self._cases = self.execution.engine.work_table("cases", cases).name
        return template(
            "facts/group_verdict",
            rows=rows,
            cases=self._cases,
            entries=self._entries(self._cases),
            list_id=link.list_id,
            spelled=spelled_key(entry_key(link.target)),
            reference=text(link.name),
            discards_empty=sql(
                "$discards AND $key IS NULL", discards=discards_empty(link), key=former(link.surrogate_key)
            ),
            is_broken=link.is_broken,
            missing=link.missing,
            applied=link.applied,
            complaint=link.complaint,
            **holes,
        )

    def assign(self, judged: Sql) -> Transform:
        """Infer what active rows lack, find or make the groups, and give the step that adds their keys."""
        link = self.link
        if link.policy.may("infer"):
            lacking = self._cases_of(judged, sql("_state = 'active' AND $missing", missing=link.missing))
            orphans = where(self._entries(lacking), "is_missing AND _policy = 'infer'")
            infer_members(link.target, orphans, entry_key(link.target), self.execution)
        loaded = self._cases_of(judged, sql("_state IN ('active', 'superseded')"))
        members = template("facts/group_members", entries=self._entries(loaded), key=entry_key(link.target))
        groups = find_groups(link.target, members, self.execution)
        return lambda rows: template(
            "facts/take_group",
            rows=rows,
            groups=groups,
            list_id=link.list_id,
            group_key=link.surrogate_key,
        )

    def _with_whole_lists(self, rows: Value) -> Value:
        link, fact = self.link, self.fact
        if not link.across_rows:
            return select({link.whole_list: link.key[0], link.is_broken: False}, rows, keep_all=True)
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

    def _cases_of(self, judged: Sql, condition: Sql) -> Sql:
        chosen = "SELECT * FROM $cases WHERE _list_id IN (SELECT $list_id FROM $judged WHERE $condition)"
        return sql(chosen, cases=self._cases, list_id=self.link.list_id, judged=judged, condition=condition)

    def _entries(self, cases: Sql | str) -> Sql:
        dimension = self.link.target
        entries = template(
            "facts/group_entries",
            cases=cases,
            lists=self._lists,
            dimension=dimension.table,
            dimension_key=dimension.surrogate_key,
            key=entry_key(dimension),
            compared_key=comparable(entry_key(dimension)),
            member_key=comparable(dimension.key),
            holds=version_holds(self.link, "_time"),
        )
        return sorted_if_long(entries, self.link, self.execution)
