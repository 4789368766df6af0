"""How far a table's load got. It is kept with the materialization, so sensors need not open the warehouse."""

from datetime import datetime

import dagster as dg
from pydantic import BaseModel

from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.warehouse.state import State

PROGRESS = "progress"


class Progress(BaseModel):
    # The audit key of the table's last real change, and those of its inputs that it has dealt with.
    changed_key: int = 0
    inputs: dict[str, int] = {}
    next_expiry: datetime | None = None

    @classmethod
    def of(cls, table: StarTable, state: State) -> "Progress":
        own = state.of(table.name)
        inputs = {each.name: state.of(each.name).changed_key for each in table.inputs}
        next_expiry = datetime.fromisoformat(own.next_expiry) if own.next_expiry else None
        return cls(changed_key=own.changed_key, inputs=inputs, next_expiry=next_expiry)


def last_reported(
    deployment: Deployment, instance: dg.DagsterInstance, table: StarTable
) -> tuple[int, Progress | None]:
    """The storage id of the table's latest materialization, and its progress."""
    for record in instance.fetch_materializations(deployment.key(table), limit=1).records:
        # A materialization that someone reported by hand has no progress.
        if record.asset_materialization and (found := record.asset_materialization.metadata.get(PROGRESS)):
            return record.storage_id, Progress.model_validate(found.value)
    return 0, None
