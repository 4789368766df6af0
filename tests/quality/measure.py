import json
from dataclasses import asdict
from datetime import datetime

from lateetl_assets.inspection.checks import checks_of
from lateetl_assets.warehouse.opening import open_warehouse


def measure(project, table, name, now="2024-03-02"):
    star = project.star
    [check] = [each for each in checks_of(star, star.tables[table]) if each.name == name]
    with open_warehouse(star, read_only=True) as warehouse:
        found = check.measure(warehouse, datetime.fromisoformat(now))
    json.dumps(asdict(found))
    return found
