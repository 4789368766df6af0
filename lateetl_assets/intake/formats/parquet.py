"""Parquet, read where it lies."""

import glob
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
from sqlglot import exp

from lateetl_assets.intake.batch import Batch, Refusal, SourceColumn, key_list
from lateetl_assets.intake.formats.grid import check_width
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.workspace import Workspace, is_our_failure
from lateetl_assets.warehouse.sql import Sql, sql, text


@dataclass(frozen=True)
class File:
    """A delivery's bytes on this machine."""

    key: int
    path: str
    local: Path


def stage_parquet(staging: Staging, files: Sequence[File]) -> None:
    """Files of one schema are read together. If that fails, halving finds the damaged ones."""
    try:
        groups = _by_schema(staging.space, files) if len(files) > 1 else [files]
        if len(groups) == 1:
            staging.add(parquet_batch(staging.space, files))
            return
    except Refusal as refusal:
        staging.refuse((file.key for file in files), refusal)
        return
    except (duckdb.Error, UnicodeError) as error:
        if is_our_failure(error):
            raise
        if len(files) == 1:
            cause = str(error).splitlines()[0].replace(str(files[0].local), files[0].path)
            staging.refuse([files[0].key], f"it cannot be read as Parquet ({cause}). Deliver it again")
            return
        groups = [files[: len(files) // 2], files[len(files) // 2 :]]
    for group in groups:
        stage_parquet(staging, group)


def parquet_batch(space: Workspace, files: Sequence[File], *, lines_above: int = 0) -> Batch:
    described = space.types(sql("SELECT * FROM $file", file=_read(files[:1])))
    check_width(len(described))
    columns = tuple(SourceColumn(header, f"c{n}", sql_type) for n, (header, sql_type) in enumerate(described))
    # Renamed by position, so that no header can hide the two virtual columns.
    names = [exp.to_identifier(column.name) for column in columns]
    relation = _read(files)
    relation.set("alias", exp.TableAlias(this=exp.to_identifier("parquet"), columns=names))
    keys = [file.key for file in files]
    key = sql("$keys[CAST(file_index AS BIGINT) + 1]", keys=key_list(keys)) if len(keys) > 1 else keys[0]
    query = "SELECT CAST($key AS BIGINT) AS datafeed_key, file_row_number + $first AS _line, * FROM $parquet"
    return Batch(
        sql(query, key=key, first=lines_above + 1, parquet=relation),
        columns,
        {file.key: file.path for file in files},
        sum(file.local.stat().st_size for file in files),
    )


def _by_schema(space: Workspace, files: Sequence[File]) -> list[Sequence[File]]:
    schemas = """
        SELECT file_name, md5(string_agg(concat_ws(' ', name, duckdb_type, type, logical_type, num_children),
            ',' ORDER BY column_id))
        FROM parquet_schema($files) GROUP BY file_name
    """
    schema_of = dict(space.rows(sql(schemas, files=_names(files))))
    groups = defaultdict(list)
    for file in files:
        groups[schema_of[str(file.local)]].append(file)
    return list(groups.values())


def _read(files: Sequence[File]) -> Sql:
    return exp.Table(this=sql("read_parquet($files, hive_partitioning := FALSE)", files=_names(files)))


def _names(files: Sequence[File]) -> Sql:
    # One literal, because a node for each of 10,000 files is slow to copy.
    names = json.dumps([glob.escape(str(file.local)) for file in files])
    return sql("CAST(CAST($names AS JSON) AS VARCHAR[])", names=text(names))
