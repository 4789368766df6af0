"""Which templates a scenario runs, and the cheapest scenarios that together run them all."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from lateetl_assets.warehouse import sql as templates
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine

PACKAGE = Path(templates.__file__).parent.parent
TEMPLATES = {f"{file.parent.parent.name}/{file.stem}": file for file in PACKAGE.glob("*/sql/*.sql")}


@dataclass
class Trace:
    on_warehouse: set[str] = field(default_factory=set)
    # In a query for `from_local`, or for a second engine on `local`. It runs on DuckDB in any case.
    local: set[str] = field(default_factory=set)
    statements: int = 0


@contextmanager
def traced(engine_class=DuckDBEngine):
    """A filled template is marked, and the mark follows its node into whatever statement is run."""
    trace, fill, connections = Trace(), templates.sql, []
    names = {templates.template_text(name): name for name in TEMPLATES}

    def marked(fragment, /, **holes):
        filled = fill(fragment, **holes)
        if fragment in names:
            filled.meta["template"] = names[fragment]
        return filled

    def start(engine, connection, original=DuckDBEngine.__init__):
        original(engine, connection)
        engine.is_second = any(connection is each for each in connections)
        connections.append(connection)

    def watch(patch, method, found):
        original = getattr(engine_class, method)

        def watched(engine, *arguments):
            query = arguments[-1].copy()
            place = trace.local if getattr(engine, "is_second", False) else found
            place.update(filter(None, (node.meta.pop("template", None) for node in query.walk())))
            trace.statements += method == "rows"
            return original(engine, *arguments[:-1], query)

        patch.setattr(engine_class, method, watched)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(templates, "sql", marked)
        patch.setattr(DuckDBEngine, "__init__", start)
        watch(patch, "from_local", trace.local)
        watch(patch, "rows", trace.on_warehouse)
        watch(patch, "work_table", trace.on_warehouse)
        yield trace


def due_on_the_warehouse(traces):
    """Every template but those of the packages that read files, and those only ever seen to run locally."""
    local = {name for trace in traces for name in trace.local}
    local |= {name for name in TEMPLATES if name.startswith(("intake/", "drafting/"))}
    return TEMPLATES.keys() - (local - run_by(traces))


def run_by(traces):
    return {name for trace in traces for name in trace.on_warehouse}


def cheapest_cover(traces, first):
    """Traces are keyed by a scenario and an inspection of its result, or None for the playing itself.

    Gives keys that run as much as all of them do, beginning with the scenarios in `first`.
    """
    wanted, chosen = run_by(traces.values()), [(scenario, None) for scenario in first]

    def missing(keys):
        return wanted - run_by(traces[key] for key in keys)

    def needed_for(key):
        return [each for each in dict.fromkeys([(key[0], None), key]) if each not in chosen]

    def worth(key):
        gained = left & run_by(traces[each] for each in needed_for(key))
        return len(gained) / (1 + sum(traces[each].statements for each in needed_for(key)))

    while left := missing(chosen):
        # A template that few can run decides first. The common ones come along with it.
        rarest = min(
            sorted(left), key=lambda name: sum(name in each.on_warehouse for each in traces.values())
        )
        chosen += needed_for(max((key for key in traces if rarest in traces[key].on_warehouse), key=worth))
    return chosen
