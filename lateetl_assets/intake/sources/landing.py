"""The landing folder, on this machine or in an object store. Nothing here opens the warehouse."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.contract import Landed
from lateetl_assets.intake.sources.folders import FileState, Store, opened
from lateetl_assets.model.address import Address, DefaultFolder
from lateetl_assets.model.paths import TABLE_LOG, in_natural_order
from lateetl_assets.model.source import Source


def list_landed(landing: str, source_name: str, source: Source) -> list[Landed]:
    """The files that a source offers now, in delivery order."""
    found = {}
    for pattern in _patterns(source_name, source):
        walked = _walk(landing, pattern.folder)
        # A table's first log file stands in for all its files, and is refused.
        logs = {log["table"]: file for file in sorted(walked)[::-1] if (log := TABLE_LOG.match(file[0]))}
        for file in walked:
            path = file[0]
            if not pattern.parts or _is_taken(path, [pattern]):
                if not path.isascii() and path != path.encode(errors="replace").decode():
                    raise LateEtlError(f"The name of {path!a} in {landing} is not UTF-8. Rename the file")
                path, state = next((logs[table] for table in logs if path.startswith(table)), file)
                found[path] = Landed(source_name, path, *state)
    return [
        found[path] for path in sorted(found, key=lambda path: in_natural_order(path, source.date_format))
    ]


def is_remote(landing: str) -> bool:
    return "://" in landing


def look_again(landing: str, landed: Landed) -> Landed | None:
    """The file as it is now, or None if it has gone."""
    with opened(landing, f"{landed.path} could not be looked up in {Address(landing)}") as folder:
        state = folder.state(landed.path)
    return Landed(landed.source, landed.path, *state) if state else None


def download(landing: str, path: str, target: Path) -> None:
    with opened(landing, f"{path} could not be fetched from {Address(landing)}") as store:
        assert isinstance(store, Store)
        store.download(path, target)


def untaken(landing: str, sources: Mapping[str, Source]) -> list[str]:
    """The files that no source takes. A folder that no source looks into is named in place of its files."""
    patterns = [each for name, source in sources.items() for each in _patterns(name, source)]
    found: list[str] = []
    with opened(landing, f"{Address(landing)} could not be listed") as folder:
        for name, is_folder in folder.names("").items():
            if _is_taken(f"{name}/" if is_folder else name, patterns):
                continue
            if not is_folder:
                found.append(name)
            elif any(not each.folder or each.folder.startswith(f"{name}/") for each in patterns):
                found += [path for path, _ in folder.walk(f"{name}/") if not _is_taken(path, patterns)]
            elif folder.names(f"{name}/"):
                found.append(f"{name}/")
    return sorted(found)


def _walk(landing: str, prefix: str) -> list[tuple[str, FileState]]:
    with opened(landing, f"{Address(landing)}/{prefix.rstrip('/')} could not be listed") as folder:
        files = list(folder.walk(prefix))
        if not (files or isinstance(landing, DefaultFolder)) and (advice := folder.absence()):
            raise LateEtlError(f"the landing folder {Address(landing)} is not there. {advice}")
    return files


class _Pattern(NamedTuple):
    # What is listed for it. It is empty, or ends in /.
    folder: str
    # In lower case. With none, everything in the folder is taken.
    parts: list[str]


def _patterns(source_name: str, source: Source) -> list[_Pattern]:
    if not source.is_files:
        return []
    patterns = []
    for pattern in source.files:
        fixed = takewhile(lambda part: not re.search(r"[*?[]", part), pattern.split("/")[:-1])
        patterns.append(_Pattern("".join(f"{part}/" for part in fixed), pattern.lower().split("/")))
    return patterns or [_Pattern(f"{source_name}/", [])]


def _is_taken(path: str, patterns: Iterable[_Pattern]) -> bool:
    parts = path.lower().rstrip("/").split("/")
    return any(path.startswith(each.folder) and _matches(parts, each.parts) for each in patterns)


def _matches(path: list[str], pattern: list[str]) -> bool:
    """A pattern that matches a folder takes everything in it."""
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return any(_matches(path[skipped:], pattern[1:]) for skipped in range(len(path)))
    return fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])
