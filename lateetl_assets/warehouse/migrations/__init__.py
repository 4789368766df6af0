"""From the format that a warehouse is stored in to this release's, one format at a time.

A step reads the layout that is stored, and spells out the one that it leaves, so it never changes with the
rest of the code. It writes only through `Engine.upgrade_table`, so that a reader can take it too.
"""

from importlib import import_module

from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.state import STATE, STATE_COLUMNS, State

FORMAT_VERSION = 2


def upgrade(engine: Engine, state: State) -> None:
    """Call it inside one transaction, so that every step is taken or none."""
    engine.upgrade_table(STATE, STATE_COLUMNS, STATE)
    for version in range(state.get("format") + 1, FORMAT_VERSION + 1):
        import_module(f"{__name__}.format_{version}").upgrade(engine, state)
    state.set("format", FORMAT_VERSION)
    # The next load defines the views again.
    state.set("code version", None)
