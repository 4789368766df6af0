"""What every kind of source can do."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from datetime import timedelta

import xxhash

from lateetl_assets.intake.contract import Delivery, Fingerprint, Landed, Staged
from lateetl_assets.intake.sources.folders import EPOCH
from lateetl_assets.intake.staging import Staging


class SourceReader(ABC):
    @abstractmethod
    def list(self) -> Sequence[Landed]:
        """What is on offer now, in delivery order."""

    @abstractmethod
    def fingerprint(self, landed: Landed, sizes: Collection[int]) -> Fingerprint:
        """`sizes` are those of earlier deliveries that this one may begin with."""

    @abstractmethod
    def read(self, staging: Staging, deliveries: Sequence[Delivery]) -> Staged | None:
        """Add the rows to `staging`, or give them if they are typed where they lie."""

    def has_changed(self, landed: Landed) -> bool:
        """Since it was listed. Only what is read in place can."""
        return False


class SingleOffer(SourceReader):
    """A source that is no file, and offers one delivery."""

    def __init__(self, source_name: str, path: str, fingerprint: Fingerprint) -> None:
        self._fingerprint = fingerprint
        # It has no modification time, so one is made from its checksum.
        stand_in = EPOCH + timedelta(microseconds=int(fingerprint.checksum[:11], 16))
        self._landed = Landed(source_name, path, fingerprint.size, stand_in, fingerprint.checksum)

    def list(self) -> Sequence[Landed]:
        return [self._landed]

    def fingerprint(self, landed: Landed, sizes: Collection[int]) -> Fingerprint:
        return self._fingerprint


def digest(content: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(content).encode())
