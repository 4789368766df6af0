"""dim_date is a function of the model and the days in force, through late days, retractions and changes."""

from datetime import date, timedelta
from random import Random

import yaml

from tests.proof.test_any_order import MODELS, SEED

DAYS = [date(2024, 1, 1) + timedelta(days=number) for number in range(366)]
SALES = {
    "source": "sales",
    "append_only": True,
    "event_at": "day",
    "dates": {"sold": "day"},
    "columns": {"day": "date"},
}
OWN = {
    "source": "days",
    "key": "on",
    "columns": {"feast": "text", "hours": {"type": "integer", "default": 8}},
}


def expected(calendar, files):
    """A fiscal month is counted by walking back to the year's first."""
    own = {day: said for rows in files.values() for day, said in rows.items()}
    for day in DAYS:
        row = (day,)
        if first := calendar.get("fiscal_year_starts"):
            months = [(year, month) for year in (2023, 2024, 2025) for month in range(1, 13)]
            now = months.index((day.year, day.month))
            start = max(at for at in range(now + 1) if months[at][1] == first)
            row += (months[start + 11][0], (now - start) // 3 + 1, now - start + 1)
        yield row + (own.get(day, (None, 8)) if "source" in calendar else ())


def test_every_step_ends_where_a_fresh_load_would(project):
    random, files = Random(SEED), {}
    project.deliver("sales/1.csv", "day\n2024-06-01\n")

    calendars = [{}, {"fiscal_year_starts": 1}, OWN, *[OWN] * (2 + 4 * MODELS), {}]
    for number, calendar in enumerate(calendars):
        if number > 2 and calendar:
            calendar = calendar | {"fiscal_year_starts": random.randint(2, 12)}
        project.model(yaml.safe_dump({"calendar": calendar, "facts": {"sales": SALES}}))
        if "source" in calendar:
            rows = {day: (random.choice("ab"), random.randint(0, 4)) for day in random.sample(DAYS[55:62], 4)}
            files[f"days/{number}.csv"] = rows
            lines = "".join(f"{day},{feast},{hours}\n" for day, (feast, hours) in rows.items())
            project.deliver(f"days/{number}.csv", f"on,feast,hours\n{lines}")
        elif files:
            project.run("migrate --drop calendar")
        project.run("load")
        if calendar and len(files) > 2:
            del files[path := random.choice([*files])]
            project.run(f"retract {path}")
        project.run("verify")
        fiscal = ", fiscal_year, fiscal_quarter, fiscal_month" * ("fiscal_year_starts" in calendar)
        columns = "date" + fiscal + ", feast, hours" * ("source" in calendar)
        found = project.rows(f"SELECT {columns} FROM dim_sold_date WHERE sold_date_key > 0 ORDER BY date")
        assert found == [*expected(calendar, files)]
        [unknown] = project.rows("SELECT * FROM dim_date WHERE date_key = -1")
        assert len(unknown) == 12 + len(found[0]) and set(unknown) == {-1, None, "Unknown"}
