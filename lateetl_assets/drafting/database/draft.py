"""From a database's url to the text of a model, which names the url by a variable."""

import os
import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lateetl_assets.drafting.database.catalog import read_catalog
from lateetl_assets.drafting.database.star import DatabaseStar
from lateetl_assets.errors import UsageError
from lateetl_assets.intake.databases.connection import DatabaseError
from lateetl_assets.intake.sources.database import Snapshots
from lateetl_assets.model.address import Address
from lateetl_assets.model.source import SQLITE, database_address
from lateetl_assets.model.variables import overridable

VARIABLE = "LATEETL_SOURCE_URL"


@dataclass(frozen=True)
class DatabaseDraft:
    text: str
    star: DatabaseStar
    # The url has a secret and is in no variable yet, so the user must set VARIABLE.
    needs_variable: bool


def draft_from_database(url: str, home: Path) -> DatabaseDraft:
    """`home` is the model's folder."""
    try:
        address = database_address(url, Path())
    except ValueError as error:
        raise UsageError(str(error)) from None
    try:
        with closing(Snapshots()) as snapshots:
            tables = read_catalog(snapshots.of(address))
    except DatabaseError as error:
        raise UsageError(f"{address} cannot be read: {error}") from None
    if not tables:
        raise UsageError(f"{address} has no table that this user may read")
    star, written = DatabaseStar(tables), _as_variable(address, home)
    return DatabaseDraft(star.text(url=written or f"${{{VARIABLE}}}"), star, needs_variable=not written)


def _as_variable(address: Address, home: Path) -> str | None:
    url = address.reveal()
    if url.startswith(SQLITE):
        file = Path(url.removeprefix(SQLITE))
        is_near = file.is_relative_to(home.absolute().parent)
        return overridable(VARIABLE, f"{SQLITE}{os.path.relpath(file, home) if is_near else file}")
    holders = (name for name, value in os.environ.items() if value == url)
    if name := min((each for each in holders if re.fullmatch(r"[A-Za-z]\w*", each, re.ASCII)), default=None):
        return f"${{{name}}}"
    return overridable(VARIABLE, url) if url == address else None
