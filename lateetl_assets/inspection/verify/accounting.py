"""Every row is accounted for: each delivery's receipt equals what the tables hold of it."""

from collections.abc import Iterator

from lateetl_assets.audit.ledger import DATAFEED, RECEIPTS, SET_ASIDE
from lateetl_assets.inspection.selections import visible_rows
from lateetl_assets.inspection.verify.rules import Rule
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.relations import count_of, where
from lateetl_assets.warehouse.sql import Sql, Value, sql, template, text, union_all
from lateetl_assets.warehouse.state import State


def accounting_rules(table: StarTable, state: State) -> Iterator[Rule]:
    yield deliveries_rule(table)
    yield totals_rule(table, state)


def deliveries_rule(table: StarTable) -> Rule:
    places = _places_of_facts(table) if isinstance(table, FactTable) else _places_of_records(table)
    held = union_all(sql("SELECT datafeed_key FROM $rows AS held", rows=each) for each in places.values())
    unbalanced = template("inspection/unbalanced", receipts=_receipts(table), held=held, datafeed=DATAFEED)
    return Rule(table.name, "accounting", "deliveries whose rows are not all accounted for", unbalanced)


def totals_rule(table: StarTable, state: State) -> Rule:
    stated = state.of(table.name).totals
    figures = _fact_figures(table) if isinstance(table, FactTable) else _dimension_figures(table)
    compared = union_all(
        sql(
            "SELECT $term AS term, $stated AS stated, ($found) AS found",
            term=text(term),
            stated=stated.get(term, 0),
            found=found,
        )
        for term, found in {"received": _receipted(table, "received"), **figures}.items()
    )
    wrong = template("inspection/misstated", compared=compared)
    return Rule(table.name, "totals", "figures in `status` that the tables do not bear out", wrong)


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
        # Line 0 is a deletion that a snapshot implies. Rows in those three states are counted below.
        "records": where(
            dimension.records, "_line <> 0 AND _state NOT IN ('rejected', 'filtered', 'circular')"
        ),
        "filtered": where(SET_ASIDE, "table_name = $name AND state = 'discarded'", name=text(dimension.name)),
        "rejected": f"rejects_{dimension.name}",
    }


def _fact_figures(fact: FactTable) -> dict[str, Sql]:
    figures = {term: count_of(rows) for term, rows in _places_of_facts(fact).items()}
    stored, repeated = figures["duplicate"], _receipted(fact, "repeated")
    return figures | {"duplicate": sql("($stored) + ($repeated)", stored=stored, repeated=repeated)}


def _dimension_figures(dimension: DimensionTable) -> dict[str, Sql]:
    versions = visible_rows(dimension)
    return {
        "versions": count_of(versions),
        "members": count_of(where(versions, "is_current")),
        "inferred": count_of(where(versions, "is_inferred")),
        "rejected": count_of(_places_of_records(dimension)["rejected"]),
    }


def _receipts(table: StarTable) -> Sql:
    return where(RECEIPTS, "table_name = $name AND status = 'loaded'", name=text(table.name))


def _receipted(table: StarTable, column: str) -> Sql:
    return sql("SELECT coalesce(sum($column), 0) FROM $rows AS receipt", rows=_receipts(table), column=column)
