"""Plays an example's story: each delivery lands, the sensors act, and the warehouse is shown."""

import os
import shutil
import textwrap
from datetime import UTC, timedelta
from pathlib import Path

import sqlglot
import yaml

from lateetl_assets.cli.output import Standing, print_standings, print_table, say
from lateetl_assets.cli.shipped import shipped
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.model.base import Declaration
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.reading import MODEL_FILE, read_model
from lateetl_assets.model.star import Star
from lateetl_assets.orchestration.rehearsal import Instance, Rehearsal, instance_in
from lateetl_assets.warehouse.opening import open_warehouse

# Only a folder that has this file is ever replaced.
MARKER = ".lateetl-demo"


class Chapter(Declaration):
    title: str
    text: str
    delivery: str | None = None
    days_later: int = 1
    show: tuple[str, ...] = ()


def fresh_instance(folder: Path | None) -> Instance:
    if folder is None:
        return instance_in(None)
    if (folder / MARKER).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} has files that are not a demo's. Name a new folder")
    (folder / "dagster").mkdir(parents=True)
    (folder / MARKER).touch()
    shutil.copyfile(shipped("resources/dagster.yaml"), folder / "dagster" / "dagster.yaml")
    return instance_in(folder / "dagster")


class Story:
    def __init__(self, example: Path) -> None:
        self.example, self.name = example, example.name
        try:
            listed = yaml.safe_load((example / "story.yaml").read_bytes())
            self.chapters = [Chapter.model_validate(each) for each in listed]
        except (OSError, yaml.YAMLError, TypeError, ValueError) as error:
            raise UsageError(f"{example} has no story.yaml that can be played: {error}") from None
        for delivery in filter(None, (each.delivery for each in self.chapters)):
            if not (example / "deliveries" / delivery).is_dir():
                raise UsageError(f"{example}/deliveries/{delivery} is missing. Run its prepare.py first")
        self._totals: dict[str, dict[str, int]] = {}

    def play(self, folder: Path, instance: Instance) -> None:
        folder.mkdir()
        star = read_model(shutil.copyfile(self.example / MODEL_FILE, folder / MODEL_FILE))
        # The story ends just before now, so that Dagster's real clock can take over.
        length = timedelta(days=sum(each.days_later for each in self.chapters), minutes=10)
        rehearsal = Rehearsal(star, instance, utc_now() - length, self.name)
        for chapter in self.chapters:
            say(f"== {chapter.title}", bold=True)
            for line in (*textwrap.wrap(chapter.text, 100), ""):
                say(line)
            rehearsal.now += timedelta(days=chapter.days_later)
            if chapter.delivery:
                _deliver(self.example / "deliveries" / chapter.delivery, rehearsal)
            self._show(star, chapter, materialized=_let_sensors_act(rehearsal))

    def _show(self, star: Star, chapter: Chapter, materialized: set[str]) -> None:
        with open_warehouse(star, read_only=True) as warehouse:
            standings = []
            for name, fact in star.facts.items():
                before, self._totals[name] = self._totals.get(name), warehouse.state.of(name).totals
                state = "loaded" if fact.table in materialized else "unchanged"
                standings.append(Standing(name, state, self._totals[name], before))
            print_standings(star, standings)
            say()
            for text in chapter.show:
                query = sqlglot.parse_one(text, dialect="duckdb", into=sqlglot.exp.Select)
                print_table(query.named_selects, warehouse.engine.rows(query))
                say()


def _deliver(delivery: Path, rehearsal: Rehearsal) -> None:
    def land(source: str, target: str) -> None:
        moment = rehearsal.now.replace(tzinfo=UTC).timestamp()
        os.utime(shutil.copyfile(source, target), (moment, moment))

    shutil.copytree(delivery, rehearsal.deployment.star.landing, copy_function=land, dirs_exist_ok=True)


def _let_sensors_act(rehearsal: Rehearsal) -> set[str]:
    runs = rehearsal.run_until_idle()
    for run in runs:
        if not run.success:
            raise LateEtlError(f"the run of {run.sensor} failed: {run.failure}")
        say(f"Sensor {run.sensor} materialized {', '.join(run.materialized) or 'nothing'}.")
    say()
    return {table for run in runs for table in run.materialized}
