from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, tables_argument
from lateetl_assets.cli.output import print_table, progress, say, warn


@click.command()
@tables_argument
@model_option
def verify(tables: tuple[str, ...] | None, model: Path) -> None:
    """Recompute the accounting, keys and intervals from the tables.

    TABLES are names from the model. With none, every table is checked. Exits 1 if a rule does not hold.
    """
    from lateetl_assets.inspection import verify as verifying
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.warehouse.opening import open_warehouse

    star = read_model(model)
    with progress("Verifying"), open_warehouse(star, read_only=True) as warehouse:
        result = verifying.verify(warehouse, tables)
    if result.skipped:
        say(f"Nothing was checked: {result.skipped}. Run `lateetl load` first.")
        return
    failed = {finding.table for finding in result.findings}
    rows = ([name, rules, "failed" if name in failed else "ok"] for name, rules in result.checked.items())
    print_table(["Table", "Rules", "Result"], rows)
    if result.model_changed:
        say("The model has changed since the last load. The tables were held to the model of that load.")
    for name, inputs in result.behind.items():
        say(f"{name} is behind {', '.join(inputs)}. That is no failure: its next load catches up.")
    for finding in result.findings:
        warn(f"{finding.table}: {finding}", "red")
    if not result.ok:
        raise SystemExit(1)
