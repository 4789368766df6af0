"""Iceberg only ever adds files. These steps merge the small ones and delete those that nothing needs.

The caller holds the lock, and has no open transaction. No journal is then outstanding, so no snapshot that
recovery needs can expire.
"""

from datetime import timedelta

from lateetl_assets.warehouse.trino.client import Client, TrinoError, quoted

TOO_MANY_PARTITIONS = "ICEBERG_TOO_MANY_OPEN_PARTITIONS"
# As a difference of yyyymmdd keys. It spans 60 partitions, and a writer can fill 100.
_FIVE_YEARS = 5_00_00


def maintain(client: Client, table: str, keep: timedelta) -> None:
    _compact(client, table, "100MB")
    client.rows(f"ANALYZE {client.name(table)}")
    _expire(client, table, keep)


def purge(client: Client, table: str) -> None:
    """Leave no file that holds a deleted row."""
    _compact(client, table, "1TB")
    _expire(client, table, timedelta())


def _compact(client: Client, table: str, files_under: str) -> None:
    optimize = f"ALTER TABLE {client.name(table)} EXECUTE optimize(file_size_threshold => '{files_under}')"
    try:
        client.rows(optimize)
    except TrinoError as error:
        if error.code != TOO_MANY_PARTITIONS:
            raise
        starts = f"SELECT DISTINCT date_key - date_key % {_FIVE_YEARS} FROM {client.name(table)}"
        for (start,) in client.rows(starts):
            within = "IS NULL" if start is None else f">= {start} AND date_key < {start + _FIVE_YEARS}"
            client.rows(f"{optimize} WHERE date_key {within}")


def _expire(client: Client, table: str, keep: timedelta) -> None:
    retention = f"'{keep.total_seconds():.0f}s'"
    for procedure in ("expire_snapshots", "remove_orphan_files"):
        # Trino's floor of seven days guards against writers in flight, and the lock has ruled those out.
        client.rows(f"SET SESSION {quoted(client.settings.catalog)}.{procedure}_min_retention = {retention}")
        client.rows(
            f"ALTER TABLE {client.name(table)} EXECUTE {procedure}(retention_threshold => {retention})"
        )
