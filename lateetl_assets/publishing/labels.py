"""The small file beside a copy that says which warehouse it is a copy of, and as of when.

It is not inside the copy, because a reader's lock on that must not stop a load.
"""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from lateetl_assets.publishing.lineage import Lineage, whereabouts_of_files
from lateetl_assets.version import __version__
from lateetl_assets.warehouse.opening import Warehouse

# In the warehouse's state. It changes whenever values are erased.
ERASURE = "erasure"
# In its state too: every place that it has published to. A path is listed as declared, and in full.
PLACES = "published places"


@dataclass(frozen=True)
class Label:
    first_run: str | None
    # A clone shares the first run, so the file counts: by its whole path, or as seen from the copy.
    warehouse: str
    warehouse_from_copy: str
    # None while the copy is being written.
    edition: str | None
    erasure: str | None

    @classmethod
    def for_copy(cls, path: Path, warehouse: Warehouse) -> "Label":
        """What a copy made now would have."""
        file, folder = Path(warehouse.engine.location), path.parent.resolve()
        relative = os.path.relpath(file, folder) if file.drive == folder.drive else str(file)
        lineage, files = Lineage.of(warehouse), whereabouts_of_files(warehouse)
        edition = (
            f"{lineage.last_audit_key} {lineage.last_run} {files} {warehouse.star.version} {__version__}"
        )
        return cls(lineage.first_run, str(file), relative, edition, warehouse.state.get(ERASURE))

    @classmethod
    def beside(cls, path: Path) -> "Label | None":
        try:
            return cls(**json.loads(_label_file(path).read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None

    def is_of(self, own: "Label") -> bool:
        is_same_file = self.warehouse == own.warehouse or self.warehouse_from_copy == own.warehouse_from_copy
        return is_same_file and self.first_run in (None, own.first_run)

    def put_beside(self, path: Path) -> None:
        draft = _label_file(path).with_suffix(".new")
        draft.write_text(json.dumps(asdict(self), indent=2), encoding="utf-8")
        draft.replace(_label_file(path))


def remember_places(warehouse: Warehouse, *places: str) -> None:
    known = warehouse.state.get(PLACES, [])
    if new := sorted(set(places).difference(known)):
        with warehouse.transaction():
            warehouse.state.set(PLACES, [*known, *new])


def copy_of_another(warehouse: str | None) -> str:
    other = f"another warehouse ({warehouse})" if warehouse else "another warehouse"
    return f"it is a copy of {other}. Change `publish`, or take it over with `lateetl publish --replace`"


def remove_label(path: Path) -> None:
    _label_file(path).unlink(missing_ok=True)


def _label_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.json")
