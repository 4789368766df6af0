"""A reference to several members, from a row's list of entries to the key of its group."""

from sqlglot import exp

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
from lateetl_assets.warehouse.sql import Hole, Sql, comparable, numbered, select, sql, template, text


class Grouping:
    """Rows that have the same entries, time and policy are the same case, which is worked out once."""

    def __init__(self, fact: FactTable, link: GroupLink, execution: Execution) -> None:
        self.fact, self.link, self.execution = fact, link, execution
        self._cases = ""

    def look_up(self, rows: Sql) -> Sql:
        """Add the row's case, and whether any of its members is missing."""
        link, numbered_rows = self.link, self._number_cases(rows)
        return template(
            "facts/group_verdict",
            rows=numbered_rows,
            entries=self._entries(self._cases),
            list_id=link.list_id,
            spelled=spelled_key(entry_key(link.target)),
            name=text(link.name),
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
        link = self.link
        if link.policy.may("infer"):
            active = self._entries(self._cases_of(judged, sql("_state = 'active'")))
            orphans = where(active, "is_missing AND _policy = 'infer'")
            infer_members(link.target, orphans, entry_key(link.target), self.execution)
        loaded = self._cases_of(judged, sql("_state IN ('active', 'superseded')"))
        members = template(
            "facts/group_members", entries=self._entries(loaded), key=comparable(entry_key(link.target))
        )
        groups = find_groups(link.target, members, self.execution)
        return lambda rows: template(
            "facts/take_group",
            rows=rows,
            groups=groups,
            list_id=link.list_id,
            group_key=link.surrogate_key,
        )

    def _number_cases(self, rows: Sql) -> str:
        """Keep the distinct cases, and give the rows with the number of their case."""
        link, engine = self.link, self.execution.engine
        special_key = "CASE WHEN $is_absent THEN -2 ELSE $empty END"
        case = {
            "_time": lookup_time(link.as_of if link.target.has_versions else None, self.fact.timezone),
            "_policy": applied_policy(link, self.execution),
            "_special_key": sql(special_key, is_absent=is_absent(link), empty=key_when_empty(link)),
        }
        holes: dict[str, Hole] = {"list_id": link.list_id, "whole_list": link.whole_list}
        numbering = sql(
            "SELECT *, dense_rank() OVER (ORDER BY $whole_list, $varying) AS $list_id FROM $rows AS fact",
            rows=self._gathered(rows),
            varying=[each for each in case.values() if each.find(exp.Column)],
            **holes,
        )
        grouped = engine.work_table("grouped", numbering).name
        cases = template(
            "facts/cases", rows=grouped, signature=link.key[0], value=[*case.values()], name=[*case], **holes
        )
        self._cases = engine.work_table("cases", cases).name
        return grouped

    def _gathered(self, rows: Sql) -> Sql:
        link, fact = self.link, self.fact
        if not link.across_rows:
            return select({link.whole_list: link.key[0], link.is_broken: False}, rows, keep_all=True)
        return template(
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

    def _cases_of(self, judged: Sql, condition: Sql) -> Sql:
        chosen = "SELECT * FROM $cases WHERE _list_id IN (SELECT $list_id FROM $judged WHERE $condition)"
        return sql(chosen, cases=self._cases, list_id=self.link.list_id, judged=judged, condition=condition)

    def _entries(self, cases: Sql | str) -> Sql:
        dimension = self.link.target
        entries = template(
            "facts/group_entries",
            cases=cases,
            lists=resolved_entries(self.link),
            dimension=dimension.table,
            dimension_key=dimension.surrogate_key,
            key=entry_key(dimension),
            compared_key=comparable(entry_key(dimension)),
            member_key=comparable(dimension.key),
            holds=version_holds(self.link, "_time"),
        )
        return sorted_if_long(entries, self.link, self.execution)
