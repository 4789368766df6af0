"""The retail star in SQL that is written for it alone: about the least that DuckDB takes for these tables.

It writes the public columns of the fact and the dimensions, and keeps the rows that it replaces. It trusts
its files, and has no ledger, audit, rejects or checks. The harness runs it as a process.
"""

import re
import time
from pathlib import Path

import duckdb

HERE = Path(__file__).parent
SCRIPTS = {
    "1_initial": ("tables", "stores", "products", "first_customers", "first_sales"),
    "2_daily": ("customers", "sales"),
    "3_late": ("products", "customers", "repairs"),
}
# As lateetl's own.
SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.0.0",
    "default_block_size": 128 * 1024,
    "enable_external_file_cache": False,
    "write_buffer_row_group_count": 1,
    "preserve_insertion_order": False,
}


def load(delivery: str) -> None:
    """Print the seconds that each step takes. A comment of one line begins a step, and names it."""
    script = "".join((HERE / f"{name}.sql").read_text() for name in SCRIPTS[delivery])
    script = script.replace("$delivery", delivery).replace("$load", delivery[0])
    parts = re.split(r"^-- (.*)\n", f"{script}-- Commit\nCOMMIT; CHECKPOINT", flags=re.MULTILINE)
    with duckdb.connect("warehouse.duckdb", config=SETTINGS) as connection:
        connection.execute("SET enable_progress_bar = false; BEGIN")
        for name, statements in zip(parts[1::2], parts[2::2], strict=True):
            started = time.perf_counter()
            connection.execute(statements)
            print(f"{time.perf_counter() - started:.3f} {name}")


if __name__ == "__main__":
    for landed in sorted(Path("landing/customers").glob("*.parquet")):
        if not (mark := Path(f"{landed.stem}.loaded")).exists():
            load(landed.stem)
            mark.touch()
