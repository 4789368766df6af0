import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option, tables_argument
from lateetl_assets.cli.output import print_table, progress, warn


@click.command()
@tables_argument
@click.option("--json", "as_json", is_flag=True, help="Print every check, with its figures, as JSON.")
@model_option
@now_option
def check(tables: tuple[str, ...] | None, as_json: bool, model: Path, now: datetime) -> None:
    """Run the data quality checks.

    TABLES are names from the model. With none, every table is checked. Exits 1 if a check of severity error
    fails.
    """
    from lateetl_assets.inspection.checks.gate import run_checks
    from lateetl_assets.inspection.status import model_changed
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.warehouse.opening import open_warehouse

    star = read_model(model)
    with progress("Checking"), open_warehouse(star, read_only=True) as warehouse:
        results = run_checks(warehouse, tables, now)
        if model_changed(warehouse):
            warn("The model has changed since the last load, so a check may not fit the tables yet.")
    is_ok = not any(each.is_error for each in results)
    if as_json:
        click.echo(json.dumps({"ok": is_ok, "checks": [asdict(each) for each in results]}, indent=2))
    else:
        rows = ([each.table, each.name, "ok" if each.passed else each.severity] for each in results)
        print_table(["Table", "Check", "Result"], rows)
        for each in results:
            if not each.passed:
                warn(str(each), "red" if each.is_error else "yellow")
    if not is_ok:
        raise SystemExit(1)
