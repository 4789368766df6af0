"""Hands each landed file to the reader of its format."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import TextIO

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.formats.delimited import open_table
from lateetl_assets.intake.formats.grid import Body
from lateetl_assets.intake.formats.json_records import open_records
from lateetl_assets.intake.formats.large_csv import regular_batch
from lateetl_assets.intake.formats.packing import is_packed, unpack
from lateetl_assets.intake.formats.parquet import File, stage_parquet
from lateetl_assets.intake.formats.spool import Shape, Spool
from lateetl_assets.intake.formats.text import encoding_of, lines_of
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.workspace import LARGE, is_our_failure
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
    spool, parquet = Spool(staging), []
    for file in files:
        try:
            file, format_ = _opened(staging, file)
            if format_ == "parquet":
                parquet.append(file)
            elif format_ == "excel":
                _spool_workbook(staging, spool, file)
            elif format_ in ("json", "jsonl"):
                _spool_json(staging, spool, file, format_)
            else:
                _read_delimited(staging, spool, file, format_)
        except Refusal as refusal:
            staging.refuse([file.key], refusal)
        except (OSError, EOFError, zlib.error) as error:
            if is_our_failure(error):
                raise
            cause = getattr(error, "strerror", None) or error
            staging.refuse([file.key], f"it cannot be read ({cause}). Deliver it again")
    if parquet:
        stage_parquet(staging, parquet)
    spool.stage()


def _opened(staging: Staging, file: File) -> tuple[File, Format]:
    name = file.path.lower()
    format_ = staging.feed.source.format or _FORMATS.get(PurePosixPath(name.removesuffix(".gz")).suffix)
    if format_ is None:
        known = ", ".join(_FORMATS)
        raise Refusal(
            f"its extension is not one of {known}. Set `format` for the source, or `files` to skip it"
        )
    if is_packed(name):
        file = File(file.key, file.path, unpack(file.local, name, staging.space.new_file(".unpacked")))
    return file, format_


def _spool_workbook(staging: Staging, spool: Spool, file: File) -> None:
    from lateetl_assets.intake.formats.workbook import open_sheet

    headers, rows = open_sheet(file.local, staging.wanted, staging.notes[file.key])
    # A workbook's text may have either decimal mark, like that of a tab-separated file.
    shape = Shape(headers, delimiter="\t")
    spool.add(file.key, file.path, shape, Body(headers, staging.notes[file.key].append).records(rows))


def _spool_json(staging: Staging, spool: Spool, file: File, format_: Format) -> None:
    with _as_text(staging, file) as text:
        size = file.local.stat().st_size
        headers, records = open_records(text, staging.wanted, size, has_lines=format_ == "jsonl")
        spool.add(file.key, file.path, Shape(headers), records)


def _read_delimited(staging: Staging, spool: Spool, file: File, format_: Format) -> None:
    notes = staging.notes[file.key]
    with _as_text(staging, file) as text:
        table = open_table(lines_of(text), staging.wanted, notes, is_tsv=format_ == "tsv")
        is_large = file.local.stat().st_size > LARGE
        if is_large and (batch := regular_batch(staging, file, table, text.encoding)):
            staging.add(batch)
        else:
            records = Body(table.headers, notes.append, table.delimiter).records(table.rows)
            spool.add(file.key, file.path, Shape(table.headers, table.delimiter), records)


@contextmanager
def _as_text(staging: Staging, file: File) -> Iterator[TextIO]:
    encoding = encoding_of(file.local, staging.feed.source)
    if not (staging.feed.source.encoding or encoding.startswith("utf")):
        staging.notes[file.key].append(
            f"read it as {encoding}. If that is wrong, set `encoding` for the source"
        )
    try:
        with file.local.open(encoding=encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        near: object = str(error)
        if isinstance(error, UnicodeDecodeError | UnicodeEncodeError):
            near = error.object[max(error.start - 30, 0) : error.start + 10]
        cause = f"it is not {encoding} text throughout, near {near!a}"
        raise Refusal(f"{cause}. Set `encoding` for the source, or save the file as UTF-8") from None
