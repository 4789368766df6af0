"""Hands each landed file to the reader of its format."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from lateetl_assets.intake.batch import File, Refusal
from lateetl_assets.intake.formats.delimited import spool_delimited
from lateetl_assets.intake.formats.json_records import spool_json
from lateetl_assets.intake.formats.packing import content_of, is_packed, name_inside
from lateetl_assets.intake.formats.parquet import stage_parquet
from lateetl_assets.intake.formats.spool import Spool
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.workspace import is_our_failure
from lateetl_assets.model.paths import TABLE_LOG
from lateetl_assets.model.source import Format

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".csv", ".txt", ".psv"), "csv"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "excel"),
    ".json": "json",
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}


def stage_files(staging: Staging, files: Iterable[File]) -> None:
    spool, parquet, events = Spool(staging), [], None
    for file in files:
        try:
            file, format_ = unpacked(staging, file)
            if format_ == "parquet":
                parquet.append(file)
            elif format_ == "excel":
                from lateetl_assets.intake.formats.workbook import spool_sheet

                spool_sheet(staging, spool, file)
            elif format_ == "debezium":
                from lateetl_assets.intake.formats.debezium import EventSpool

                events = events or EventSpool(staging)
                events.add(file)
            elif format_ in ("json", "jsonl"):
                spool_json(staging, spool, file, has_lines=format_ == "jsonl")
            else:
                spool_delimited(staging, spool, file, is_tsv=format_ == "tsv")
        except Refusal as refusal:
            staging.refuse([file.key], refusal)
        except UnicodeError as error:
            # Such as half a character, which JSON can spell: "\ud800".
            staging.refuse([file.key], f"it is not sound text ({error}). Mend it, or the source's `encoding`")
        except OSError as error:
            if is_our_failure(error):
                raise
            staging.refuse([file.key], f"it cannot be read ({error.strerror or error}). Deliver it again")
    if parquet:
        stage_parquet(staging, parquet)
    if events and events.files:
        events.stage()
    spool.stage()


def unpacked(staging: Staging, file: File) -> tuple[File, Format]:
    if log := TABLE_LOG.match(file.path):
        table = f"{log['table']} is {'a Delta' if log['delta'] else 'an Iceberg'} table"
        raise Refusal(
            f"{table}, whose folder keeps removed rows too. Export it, or name it in `table` on Trino"
        )
    packed = file.local
    if is_packed(file.path):
        file = replace(file, local=staging.space.new_file(".unpacked"))
        with file.local.open("wb") as plain:
            plain.writelines(content_of(packed, file.path))
    extension = PurePosixPath(name_inside(packed, file.path)).suffix.lower()
    if format_ := staging.feed.source.format or _FORMATS.get(extension):
        return file, format_
    known = ", ".join(_FORMATS)
    raise Refusal(f"its extension is not one of {known}. Set `format` for the source, or `files` to skip it")
