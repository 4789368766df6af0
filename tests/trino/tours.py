"""Scenarios that crowd many features into few loads, because a load on Trino is slow.

They state few results. Their tables and every line that they print are compared between the engines.
"""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Tour:
    name: str
    steps: Callable

    def play(self, project, after_command):
        def run(*commands):
            for command in commands:
                printed.append(project.run(command))
                after_command()

        printed = []
        self.steps(project, run)
        return printed


def history(project, run):
    project.model("""
        timezone: Europe/Paris
        sources:
          sales: {when_gone: keep}
        dimensions:
          region:
            source: regions
            key: [region_id]
            effective_at: since
            columns: {region_id: text, since: date, zone: {type: text, scd: 2}}
          customer:
            source: customers
            key: [customer_id]
            effective_at: since
            ends_at: until
            columns:
              customer_id: text
              since: date
              until: date
              name: text
              channel: {type: text, scd: 0}
              income: {type: text, scd: 5}
              city: {type: text, scd: 6}
            references:
              region: {key: [region_id], when_missing: queue}
        facts:
          sales:
            source: sales
            grain: [sale_id]
            event_at: sold_at
            columns: {sale_id: integer, sold_at: timestamp, units: {type: integer, bounds: norms}}
            references:
              customer: {key: [customer_id], when_missing: infer, carry: {name: name_on_card}}
            expectations:
              - {type: expect_column_values_to_be_between, kwargs: {column: units, max_value: 100}}
    """)
    project.write(
        "old_regions.csv",
        """
        region_key,region_id,zone,valid_from,valid_to
        70,R1,north,2020-01-01,2022-01-01
        50,R1,south,2022-01-01,
        """,
    )
    run("adopt region old_regions.csv")

    customers = "customer_id,since,until,name,channel,income,city,region_id\n"
    project.deliver(
        "customers/1.csv",
        customers
        + "C1,2024-01-01,,Ann,web,low,Oslo,R1\n"
        + "C2,,,Bob,shop,low,Rome,R1\n"
        + "C3,2024-01-01,2024-06-30,Cy,web,high,Bern,R1\n"
        + "C4,2024-01-01,,Di,web,low,Graz,R9\n"
        + "C3,soon,,Cy,web,high,Bern,R1\n",
    )
    sales = "sale_id,sold_at,units,customer_id,name_on_card\n"
    usual = "".join(f"{n},2024-0{n % 5 + 1}-29 23:30:00,{n % 9},C{n % 4 + 1},Card {n}\n" for n in range(120))
    project.deliver("sales/1.csv", sales + usual + "200,2024-03-01,many,C1,\n201,2024-03-01,1,C8,Eve\n")
    run("load")

    project.deliver(
        "customers/2.csv",
        customers
        + "C1,2024-03-01,,Ann,web,low,Kiel,R1\n"
        + "C1,2024-03-01,,Ann,shop,high,Riga,R1\n"
        + "C2,2024-01-01,,Bob,shop,low,Rome,R1\n",
    )
    project.deliver("sales/1.csv", sales + usual + "202,2024-03-01,500,C1,\n202,2024-03-01,600,C1,\n")
    run("load", "explain sales 4", "report")


def corrections(project, run):
    model = """
        sources:
          shifts: {when_gone: keep}
        dimensions:
          store:
            source: stores
            key: [store_id]
            snapshot: true
            columns: {store_id: text, floors: {type: integer, scd: 2}}
          clerk:
            source: clerks
            key: [clerk_id]
            effective_at: since
            columns: {clerk_id: text, since: date, name: text}
        facts:
          shifts:
            source: shifts
            grain: [shift_id]
            event_at: day
            columns: {shift_id: integer, day: date}
            references:
              clerk: {key: [clerk_id], when_missing: infer}
    """
    project.model(model)
    project.deliver("stores/2024-03-01.csv", "store_id,floors,town\nS1,1,Ely\nS2,1,Rye\n")
    project.deliver("clerks/1.csv", "clerk_id,since,name\nK1,2024-01-01,Ann\nK1,soon,Ann\n")
    project.deliver("shifts/1.csv", "shift_id,day,clerk_id\n1,2024-02-01,K1\n2,2024-02-01,K9\n")
    run("load")

    project.deliver("stores/2024-01-01.csv", "store_id,floors,town\nS1,2,Ely\nS2,1,Rye\n")
    project.deliver("shifts/1.csv", "shift_id,day,clerk_id\n1,2024-02-01,K1\n3,never,K1\n")
    run("load", "retract shifts/1.csv --delivery 3", "replay shifts --rejected", "forget clerk K1")

    project.model(
        model.replace("{store_id: text,", "{store_id: text, town: text,").replace(
            "snapshot: true", "snapshot: true\n            ignore_case: true"
        )
    )
    run("migrate", "retract clerks/1.csv", "retract stores/2024-01-01.csv")


def shapes(project, run):
    model = """
        codesets:
          results: {codes: {POS: positive}, when_missing: queue}
        dimensions:
          nurse: {source: nurses, key: [nurse_id], columns: {nurse_id: text}}
        facts:
          visits:
            source: visits
            grain: [visit_id]
            event_at: day
            columns: {visit_id: integer, day: date, fee: "decimal(8,2)"}
            references:
              team:
                dimension: nurse
                when_missing: queue
                across_rows: true
                group: [{key: [nurse_id], role: {column: duty}, weight: {column: hours}}]
          lines:
            source: lines
            grain: [visit_id, line]
            replace_by: [visit_id]
            parent: {fact: visits, key: [visit_id], inherit: [fee], when_missing: discard}
            columns: {visit_id: integer, line: integer, fee: {type: "decimal(8,2)", allocate: {}}}
          swabs:
            source: swabs
            grain: [swab_id]
            replace_by: file
            event_at: day
            columns: {swab_id: integer, day: date}
            values:
              when_missing: queue
              mappings: [{column: flu, measurement: Flu, codeset: results}, {column: load, measurement: Load}]
    """
    project.model(model)
    project.deliver("nurses/1.csv", "nurse_id\nN1\nN2\n")
    project.deliver(
        "visits/1.csv",
        """
        visit_id,day,fee,nurse_id,duty,hours
        1,2024-02-01,10.00,N1,lead,1
        1,2024-02-01,10.00,N2,aide,2
        2,2024-02-01,5.00,N9,lead,1
        """,
    )
    project.deliver("lines/1.csv", "visit_id,line\n1,1\n1,2\n1,3\n7,1\n")
    project.deliver("swabs/1.csv", "swab_id,day,flu,load\n1,2024-02-01,POS,1.5\n2,2024-02-01,NEG,high\n")
    run("load", "explain visits 1", "queue")

    project.deliver(
        "swabs/1.csv", "swab_id,day,flu,load,note\n1,2024-02-01,POS,1.5,x\n2,2024-02-01,NEG,high,\n"
    )
    with_a_note = "{swab_id: integer, note: {type: text, optional: true},"
    project.model(model.replace("POS: positive", "NEG: negative").replace("{swab_id: integer,", with_a_note))
    run("load")


def editions(project, run):
    model = """
        timezone: Europe/Paris
        sources:
          moves: {when_gone: remove}
        dimensions:
          bay:
            source: bays
            key: [bay_id]
            version_at: turn
            deleted: closed
            columns: {bay_id: integer, turn: integer, closed: boolean, use: {type: text, scd: 2}}
        facts:
          moves:
            source: moves
            grain: [move_id]
            event_at: at
            columns:
              {move_id: integer, at: timestamp, kilos: integer, twice: {type: double, derive: kilos * 2}}
          stock:
            source: stock
            grain: [bay_id]
            replace_by: snapshot
            event_at: day
            columns: {bay_id: integer, day: date}
    """
    moves = "move_id,at,kilos\n1,2024-07-01 00:30:00.123456,5\n2,2024-07-01 10:00:00,70\n"
    project.model(model)
    project.write(
        "bays.csv",
        "bay_key,bay_id,turn,use,valid_from,valid_to\n7,1,1,a,2020-01-01,2021-01-01\n8,1,2,b,2021-01-01,\n",
    )
    project.deliver("bays/2024-01-01.csv", "bay_id,turn,closed,use\n1,1,,stale\n2,1,,new\n2,2,true,\n")
    project.deliver("moves/1.csv", moves + "3,2024-07-01 10:00:00,1")
    project.deliver("stock/2024-01-01/a.csv", "bay_id,day\n1,2024-01-01\n2,2024-01-01\n3,2024-01-01\n")
    run("adopt bay bays.csv", "load")

    project.deliver("moves/1.csv", moves + "3,2024-07-01 10:00:00,12\n")
    project.deliver("stock/2024-01-02/a.csv", "bay_id,day\n2,2024-01-01\n")
    project.deliver("stock/2024-01-02/b.csv", "bay_id,day\n1,2024-01-01\n")
    run("load")

    (project.folder / "landing/moves/1.csv").unlink()
    changed = model.replace("kilos * 2", "kilos * 3").replace(
        "grain: [move_id]\n", "grain: [move_id]\n            filter: kilos < 500\n"
    )
    project.model(changed.replace("scd: 2", "scd: 1"))
    run("migrate")


TOURS = [Tour(steps.__name__, steps) for steps in (history, editions, corrections, shapes)]
