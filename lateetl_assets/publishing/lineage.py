"""Which warehouse this is, and how far it has come. A copy's label is compared with that."""

from dataclasses import dataclass

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql

_ENDS = "SELECT arg_min(run_id, audit_key), arg_max(run_id, audit_key), max(audit_key) FROM $audit"


@dataclass(frozen=True)
class Lineage:
    # A restored backup shares the first run, and a rebuilt warehouse does not.
    first_run: str | None
    last_run: str | None
    last_audit_key: int | None

    @classmethod
    def of(cls, warehouse: Warehouse) -> "Lineage":
        [ends] = warehouse.engine.rows(sql(_ENDS, audit=AUDIT))
        return cls(*ends)


def whereabouts_of_files(warehouse: Warehouse) -> str:
    """A file that moves is the one change to a public table that leaves no row in dim_audit."""
    return str(warehouse.engine.checksum(sql("SELECT * FROM $all", all=DATAFEED), ["path", "modified_at"]))
