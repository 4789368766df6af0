"""Parquet, read where it lies."""

import glob
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import duckdb
from sqlglot import exp

from lateetl_assets.intake.batch import Batch, File, Refusal, SourceColumn, key_list
from lateetl_assets.intake.limits import check_width
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.cells import ZONED
from lateetl_assets.intake.workspace import Workspace, is_our_failure
from lateetl_assets.warehouse.sql import Sql, sql, text

_SCHEMAS = """
    SELECT
        file_name,
        md5(string_agg(concat_ws(' ', name, duckdb_type, type, logical_type, num_children, precision, scale),
            ',' ORDER BY column_id)),
        coalesce(list(name) FILTER (type = 'INT96'), []),
        coalesce(list(name) FILTER (precision > 38), [])
    FROM parquet_schema($files) GROUP BY file_name
"""


def stage_parquet(staging: Staging, files: Sequence[File]) -> None:
    """Files of one schema are read together. If that fails, halving finds the damaged ones."""
    try:
        by_schema = defaultdict(list)
        schemas = {name: rest for name, *rest in staging.space.rows(sql(_SCHEMAS, files=_names(files)))}
        for file in files:
            by_schema[schemas[str(file.local)][0]].append(file)
        groups: list[Sequence[File]] = [*by_schema.values()]
        if len(groups) == 1:
            staging.add(_batch(staging.space, files, *schemas[str(files[0].local)][1:]))
            return
    except Refusal as refusal:
        staging.refuse((file.key for file in files), refusal)
        return
    except (duckdb.Error, ValueError, OSError) as error:
        if is_our_failure(error):
            raise
        if len(files) == 1:
            cause = str(error).splitlines()[0].replace(str(files[0].local), files[0].path)
            staging.refuse([files[0].key], f"it cannot be read as Parquet ({cause}). Deliver it again")
            return
        groups = [files[: len(files) // 2], files[len(files) // 2 :]]
    for group in groups:
        stage_parquet(staging, group)


def _batch(space: Workspace, files: Sequence[File], instants: list[str], wide: list[str]) -> Batch:
    """DuckDB takes Spark's instants for local times, and a decimal of over 38 digits for a float."""
    if wide:
        files = [replace(file, local=_with_text_for(wide, file.local, space)) for file in files]
    described = space.types(sql("SELECT * FROM $file", file=_read(files[:1])))
    check_width(len(described))
    columns, values = [], []
    for place, (header, held) in enumerate(described):
        is_instant = header in instants and held.startswith("TIMESTAMP")
        held = ZONED if is_instant else "DECIMAL" if header in wide and held == "VARCHAR" else held
        columns.append(SourceColumn(header, f"c{place}", held))
        values.append(sql("CAST($name AS TIMESTAMPTZ)" if is_instant else "$name", name=f"c{place}"))
    # Renamed by position, so that no header can hide the two virtual columns.
    names, relation = [column.name for column in columns], _read(files)
    aliases = [*map(exp.to_identifier, names)]
    relation.set("alias", exp.TableAlias(this=exp.to_identifier("parquet"), columns=aliases))
    keys = [file.key for file in files]
    key = sql("$keys[CAST(file_index AS BIGINT) + 1]", keys=key_list(keys)) if len(keys) > 1 else keys[0]
    query = "SELECT $key::BIGINT AS datafeed_key, file_row_number + 1 AS _line, $value AS $name FROM $rows"
    rows = sql(query, key=key, value=values, name=names, rows=relation)
    size = sum(file.local.stat().st_size for file in files)
    return Batch(rows, tuple(columns), {file.key: file.path for file in files}, size)


def _with_text_for(wide: list[str], file: Path, space: Workspace) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    source, copy = pq.ParquetFile(file, coerce_int96_timestamp_unit="us"), space.new_file(".parquet")
    schema = pa.schema(
        f.with_type(pa.string()) if f.name in wide and pa.types.is_decimal(f.type) else f
        for f in source.schema_arrow
    )
    with source, pq.ParquetWriter(copy, schema) as writer:
        for rows in source.iter_batches():
            writer.write(rows.cast(schema))
    return copy


def _read(files: Sequence[File]) -> Sql:
    return exp.Table(this=sql("read_parquet($files, hive_partitioning := FALSE)", files=_names(files)))


def _names(files: Sequence[File]) -> Sql:
    # One literal, because a node for each of 10,000 files is slow to copy.
    names = json.dumps([glob.escape(str(file.local)) for file in files])
    return sql("CAST(CAST($names AS JSON) AS VARCHAR[])", names=text(names))
