"""The largest input that is read. Each is far above real use, and keeps memory and disk bounded."""

from lateetl_assets.intake.batch import Refusal

MAX_LINE = 4 << 20
MAX_COLUMNS = 2_000
MAX_JSON_DEPTH = 64
# A workbook's sheet and a JSON document are each held in memory whole.
MAX_IN_MEMORY = 512 << 20
MAX_CELLS = 50_000_000
# Real exports shrink 5 to 30 times. The ratio applies from MAX_IN_MEMORY up.
MAX_PACKING_RATIO = 200
ROWS_ABOVE_HEADER = 100


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Refusal(f"it has over {MAX_COLUMNS:,} columns, which is the limit")
