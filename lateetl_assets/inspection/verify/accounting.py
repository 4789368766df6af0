"""Every row is accounted for: each delivery's receipt equals what the tables hold of it."""

from collections.abc import Iterator

from lateetl_assets.audit.ledger import DATAFEED, RECEIPTS, SET_ASIDE
from lateetl_assets.inspection.verify.rules import Rule
from lateetl_assets.model.tables import DimensionTable, FactTable, StarTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, sql, template, text, union_all
from lateetl_assets.warehouse.state import State


def accounting_rules(table: StarTable, state: State) -> Iterator[Rule]:
    receipts = where(RECEIPTS, "table_name = $name AND status = 'loaded'", name=text(table.name))
    places = _places_of_facts(table) if isinstance(table, FactTable) else _places_of_records(table)
    # Of a snapshot, only the differences are kept.
    if isinstance(table, FactTable) or not table.declared.snapshot:
        held = union_all(sql("SELECT datafeed_key FROM $rows AS held", rows=each) for each in places.values())
        unbalanced = template("inspection/unbalanced", receipts=receipts, held=held, datafeed=DATAFEED)
        yield Rule(table.name, "accounting", "deliveries whose rows are not all accounted for", unbalanced)
    figures = {"received": _total(receipts, "received")}
    if isinstance(table, FactTable):
        figures |= {term: _count(rows) for term, rows in places.items()}
        repeated = _total(receipts, "repeated")
        figures["duplicate"] = sql("$stored + $repeated", stored=figures["duplicate"], repeated=repeated)
    else:
        figures |= _member_figures(table) | {"rejected": _count(places["rejected"])}
    yield _stated_figures(table, figures, state)


def _places_of_facts(fact: FactTable) -> dict[str, Value]:
    """The rows behind each term, from the public views wherever there is one."""
    return {
        "active": fact.table,
        "superseded": where(f"{fact.table}_history", "data_state = 'superseded'"),
        "duplicate": where(fact.rows, "_state = 'duplicate'"),
        "deleted": where(fact.rows, "_state = 'deleted'"),
        "queued": f"queue_{fact.name}",
        "discarded": f"discards_{fact.name}",
        "rejected": f"rejects_{fact.name}",
    }


def _places_of_records(dimension: DimensionTable) -> dict[str, Value]:
    return {
        "records": dimension.records,
        "filtered": where(SET_ASIDE, "table_name = $name AND state = 'discarded'", name=text(dimension.name)),
        "rejected": f"rejects_{dimension.name}",
    }


def _member_figures(dimension: DimensionTable) -> dict[str, Sql]:
    versions = where(dimension.table, "$key > 0 AND valid_from < valid_to", key=dimension.surrogate_key)
    return {
        "versions": _count(versions),
        "members": _count(where(versions, "is_current")),
        "inferred": _count(where(versions, "is_inferred")),
    }


def _stated_figures(table: StarTable, figures: dict[str, Sql], state: State) -> Rule:
    stated = state.of(table.name).totals
    compared = union_all(
        sql(
            "SELECT $term AS term, $stated AS stated, $found AS found",
            term=text(term),
            stated=stated.get(term, 0),
            found=found,
        )
        for term, found in figures.items()
    )
    wrong = template("inspection/misstated", compared=compared)
    return Rule(table.name, "totals", "figures in `status` that the tables do not bear out", wrong)


def _count(rows: Value) -> Sql:
    return sql("(SELECT count(*) FROM $rows AS counted)", rows=rows)


def _total(rows: Value, column: str) -> Sql:
    return sql("(SELECT coalesce(sum($column), 0) FROM $rows AS counted)", rows=rows, column=column)
