"""Opening a warehouse on Trino: take the turn, then clear up after any run that died."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from uuid import uuid4

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.model.warehouse import TrinoWarehouse
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine, connect
from lateetl_assets.warehouse.engine import Engine, Row
from lateetl_assets.warehouse.holder import Holder
from lateetl_assets.warehouse.scratch import ScratchFolder
from lateetl_assets.warehouse.sql import render, text
from lateetl_assets.warehouse.state import STATE, STATE_COLUMNS
from lateetl_assets.warehouse.trino.client import Client, literal, quoted
from lateetl_assets.warehouse.trino.engine import TrinoEngine
from lateetl_assets.warehouse.trino.journal import Journal, end_queries, snapshot_of
from lateetl_assets.warehouse.trino.lock import LAPSED, Claim, Note, Undo, notes, rewrite_lapsed


@contextmanager
def open_trino(star: Star, read_only: bool) -> Iterator[Engine]:
    """Readers take the turn too, so that they see no half-done load."""
    run = uuid4().hex[:12]
    with ExitStack() as stack:
        control = stack.enter_context(closing(_client(star)))
        local = stack.enter_context(closing(connect(None, memory_limit=star.model.memory_limit)))
        # By default it spills into the current folder, where a killed load's rows would stay.
        local.execute(f"SET temp_directory = {render(text(str(stack.enter_context(ScratchFolder()))))}")
        if not _has_schemas(control, may_create=not read_only):
            yield DuckDBEngine(local)
            return
        claim = Claim(control, Note(run, control.user, Holder.this_thread(writes=not read_only)))
        client = stack.enter_context(closing(_client(star, claim.note.source)))
        engine = TrinoEngine(client, claim, local, star.folder)
        stack.callback(lambda: claim.release(is_tidy=engine.is_tidy and not engine.journal.steps))
        stack.callback(engine.close)
        is_patient = not read_only and "lock_timeout" not in star.model.model_fields_set
        if dead := claim.take(star.model.lock_timeout.total_seconds(), queues_behind_loads=is_patient):
            _recover(engine, claim, dead)
        yield engine


@contextmanager
def glance_at_trino(star: Star) -> Iterator[tuple[Engine, Holder | None]]:
    """While a load runs, gives its holder and an engine that has only the state as last committed."""
    with closing(_client(star)) as client:
        tables = client.listing()
        snapshot = snapshot_of(client, STATE) if STATE in tables else None
        writers = (note for note in notes(client, tables) if note.holder.writes)
        if load := next((note for note in writers if note.expires_at > client.clock()), None):
            with closing(DuckDBEngine(connect(None))) as engine:
                if snapshot:
                    engine.create_table(STATE, STATE_COLUMNS)
                    engine.insert_values(STATE, STATE_COLUMNS, _committed_state(client, snapshot, load))
                yield engine, load.holder
            return
    with open_trino(star, read_only=True) as cluster:
        yield cluster, None


def _client(star: Star, source: str = "lateetl") -> Client:
    assert isinstance(star.model.warehouse, TrinoWarehouse)
    return Client(star.model.warehouse, star.folder, source)


def _has_schemas(client: Client, *, may_create: bool) -> bool:
    own, staging = client.settings.catalog, client.settings.staging.catalog
    # A reader stages nothing.
    for catalog in (own, staging) if may_create else (own,):
        listing = f"SELECT 1 FROM {quoted(catalog)}.information_schema.schemata"
        if not client.rows(f"{listing} WHERE schema_name = {literal(client.settings.schema_name)}"):
            if not may_create:
                return False
            _create_schema(client, catalog)
    return True


def _create_schema(client: Client, catalog: str) -> None:
    create = f"CREATE SCHEMA IF NOT EXISTS {client.schema(catalog)}"
    try:
        client.rows(create)
    except WarehouseError:
        # Two first loads may both have found it missing.
        client.rows(create)


def _recover(engine: TrinoEngine, claim: Claim, dead: list[Note]) -> None:
    for note in dead:
        end_queries(claim.client, note.source)
    for note in dead:
        Journal(engine.client, partial(_pass_on, claim, note), note.steps).roll_back()
    engine.is_tidy, engine.has_staged = False, True
    engine.tidy()
    for note in dead:
        engine.client.rows(f"DROP TABLE IF EXISTS {engine.client.name(LAPSED + note.run)}")


def _pass_on(claim: Claim, dead: Note, steps: Sequence[Undo]) -> None:
    """Record what is left of a dead run's rollback, in case this run dies too."""
    claim.ensure_held()
    rewrite_lapsed(claim.client, dead, steps)


def _committed_state(client: Client, snapshot: str, load: Note) -> list[Row]:
    """If the running load has written the state already, its journal has the snapshot from before."""
    for step in reversed(load.steps):
        if list(step[:2]) == ["restore", STATE]:
            snapshot = step[2]
        elif step[0] == "drop" and step[-1] == STATE:
            return []
    return client.rows(f"SELECT name, value FROM {client.name(STATE)} FOR VERSION AS OF {int(snapshot)}")
