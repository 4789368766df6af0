"""A file that was moved, renamed, compressed or rotated is the delivery that it was before."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from lateetl_assets.audit.ledger import DeliveryRow, Ledger, Receipt
from lateetl_assets.intake.contract import Fingerprint, Landed
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.paths import columns_in_path, date_in_path


class Whereabouts:
    """Where the deliveries of one source are now, whichever table took them."""

    def __init__(
        self,
        ledger: Ledger,
        feed: Feed,
        own: Sequence[Receipt],
        listed: Sequence[Landed],
        unseen: Sequence[Landed],
        *,
        follows_growth: bool,
    ) -> None:
        """`own` has the asking table's receipts, and `unseen` the listed files that it does not know."""
        self._own, self._follows_growth = {each.datafeed_key: each for each in own}, follows_growth
        self._is_of_files, self._date_format = feed.source.is_files, feed.source.date_format
        receipts = ledger.all_receipts()
        self._retracted = {each.datafeed_key for each in receipts if each.status == "retracted"}
        self._taken = {each.datafeed_key: each for each in receipts if each.status != "refused"} | self._own
        self._files = {
            key: each
            for key, each in sorted(ledger.datafeeds.items())
            if each.source == feed.source_name or key in self._own or key in self._retracted
        }
        self._listed = {each.path for each in listed}
        self._moved: dict[Landed, int] = {}
        self._index()
        # A delivery that grew into the next one is still at its path.
        grown = {each.extended_key for each in self._taken.values()}
        steady = self._listed - {each.path for each in unseen}
        self._loose_by_stem: dict[str, list[int]] = defaultdict(list)
        self._loose_by_content: dict[str, list[int]] = defaultdict(list)
        for key, file in self._files.items():
            if (
                key in self._taken
                and key not in grown
                and not (file.path in steady and self._is_latest(file))
            ):
                self._loose_by_stem[_stem(file.path)].append(key)
                self._loose_by_content[self._taken[key].content or file.checksum].append(key)

    def sizes_for(self, landed: Landed) -> set[int]:
        """Those of the deliveries that this file may have grown from."""
        keys = [*self._by_path[landed.path], *self._namesakes(landed)]
        return {self._taken[key].content_size for key in keys if key in self._taken} | {
            each.content_size for each in self.at_home(landed.path)
        }

    def follow_moves(self, prints: Mapping[Landed, Fingerprint]) -> dict[int, DeliveryRow]:
        """Gives the deliveries that have another path now. Those before them at the old path go along."""
        at = {landed.path: mark for landed, mark in prints.items()}
        moved: dict[int, DeliveryRow] = {}
        for landed, mark in prints.items():
            if mark.kind != "file" or self._goes_on(landed.path, mark):
                continue
            for key in self._origins(landed, mark):
                old = self._files[key]
                has_left = old.path not in self._listed or not self._is_latest(old)
                if key not in moved and (
                    has_left or (old.path in at and not self._goes_on(old.path, at[old.path]))
                ):
                    self._moved[landed] = key
                    earlier = (each for each in self._by_path[old.path] if each <= key and each not in moved)
                    moved |= {each: replace(self._files[each], path=landed.path) for each in earlier}
                    break
        self._files |= moved
        self._index()
        return moved

    def rehome(self) -> dict[int, Receipt]:
        """A series follows its file. Only if a new edition of an export takes the old path does it stay."""
        followed = {
            key: replace(each, home=self._files[key].path)
            for key, each in self._own.items()
            if self._is_of_files
            and each.home != self._files[key].path
            and (self._follows_growth or each.home not in self._listed)
        }
        self._own |= followed
        self._index()
        return followed

    def same_as(self, landed: Landed, mark: Fingerprint) -> tuple[DeliveryRow | None, Receipt | None]:
        """The delivery that this is, if it is a known one, and the asking table's receipt for it."""
        keys = [self._moved[landed]] if landed in self._moved else self._by_path[landed.path]
        own = [key for key in keys if key in self._own][-1:] if mark.kind != "frame" else []
        for key in (*own, *(key for key in keys[-1:] if key not in self._own)):
            if self._is_same(key, mark):
                return self._files[key], self._own.get(key)
        return None, None

    def at_home(self, path: str) -> list[Receipt]:
        return self._by_home[path]

    def is_retracted(self, file: DeliveryRow) -> bool:
        return file.key in self._retracted

    def _index(self) -> None:
        self._by_path: dict[str, list[int]] = defaultdict(list)
        self._by_home: dict[str, list[Receipt]] = defaultdict(list)
        for key, file in self._files.items():
            self._by_path[file.path].append(key)
        for receipt in self._own.values():
            self._by_home[receipt.home].append(receipt)

    def _is_latest(self, file: DeliveryRow) -> bool:
        return not any(key > file.key and key in self._taken for key in reversed(self._by_path[file.path]))

    def _is_same(self, key: int, mark: Fingerprint) -> bool:
        has_same_content = key in self._taken and self._taken[key].content == mark.content != ""
        return has_same_content or self._files[key].checksum == mark.checksum

    def _is_extended(self, key: int, mark: Fingerprint) -> bool:
        """Every file of a source begins with the same header, so that alone shows nothing."""
        receipt = self._taken[key]
        return receipt.received > 0 and mark.extends(receipt.content, receipt.content_size)

    def _goes_on(self, path: str, mark: Fingerprint) -> bool:
        """Whether the file at a path is, or has grown from, the last one that was taken from there."""
        last = [key for key in self._by_path[path] if key in self._taken][-1:]
        return any(self._is_same(key, mark) or self._is_extended(key, mark) for key in last)

    def _namesakes(self, landed: Landed) -> list[int]:
        stems = _stems(landed.path) if self._follows_growth else []
        return [key for stem in stems for key in self._loose_by_stem.get(stem, ())]

    def _origins(self, landed: Landed, mark: Fingerprint) -> Iterator[int]:
        """The deliveries that this file may be, latest first."""
        equal = {
            key for digest in (mark.content, mark.checksum) for key in self._loose_by_content.get(digest, ())
        }
        extended = {key for key in self._namesakes(landed) if self._is_extended(key, mark)}
        for key in (*sorted(equal, reverse=True), *sorted(extended, reverse=True)):
            old = self._files[key]
            has_a_sign = _stem(old.path) in _stems(landed.path) or old.modified_at == landed.modified_at
            if (
                old.path != landed.path
                and has_a_sign
                and says_the_same(old.path, landed.path, self._date_format)
            ):
                yield key


def says_the_same(old: str, new: str, date_format: str | None) -> bool:
    """Archiving may add a date to a path. Another date, or another partition, is another delivery."""
    has_same_date = date_in_path(old, date_format) in (None, date_in_path(new, date_format))
    return has_same_date and columns_in_path(old).items() <= columns_in_path(new).items()


def _stem(path: str) -> str:
    return PurePosixPath(path).name.partition(".")[0]


def _stems(path: str) -> list[str]:
    """The names that a file keeps, if rotation has added to its own.

    >>> _stems("logs/app-20240301.csv.gz")
    ['app', 'app-20240301']
    """
    stem = _stem(path)
    return [*(stem[: mark.start()] for mark in re.finditer(r"[-_ ](?=\d)", stem)), stem]
