"""Rates over a whole table and over its last load."""

from dataclasses import dataclass

from lateetl_assets.inspection.wording import percent


@dataclass(frozen=True)
class Incidence:
    """How many rows something affects. The last load has its own rate, or a large table would hide it."""

    rows: int = 0
    of: int = 0
    last_load_rows: int = 0
    last_load_of: int = 0

    @property
    def rate(self) -> float:
        return self.rows / self.of if self.of else 0.0

    @property
    def last_load_rate(self) -> float:
        return self.last_load_rows / self.last_load_of if self.last_load_of else 0.0

    def is_within(self, max_rate: float) -> bool:
        return max(self.rate, self.last_load_rate) <= max_rate

    @property
    def figures(self) -> dict[str, int | float]:
        return {
            "rows": self.rows,
            "rate": self.rate,
            "last_load_rows": self.last_load_rows,
            "last_load_rate": self.last_load_rate,
        }

    def describe(self, max_rate: float) -> str:
        return (
            f"{self.rows:,} of {self.of:,} ({percent(self.rate)}), and {percent(self.last_load_rate)} "
            f"of the last load. The limit is {percent(max_rate)}"
        )
