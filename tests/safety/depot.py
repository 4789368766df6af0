"""A depot with each kind of delivery whose past a migration has to work out: logs, snapshots and cursors."""

import duckdb

MODEL = """
timezone: Europe/Paris
sources:
  parcels: {table: staging.parcels, cursor: changed}
dimensions:
  van:
    source: vans
    key: [van_id]
    snapshot: true
    max_deleted: 1
    columns: {van_id: text, driver: {type: text, scd: 2}, seats: integer}
  route:
    source: routes
    key: [route_id]
    effective_at: since
    deleted: closed
    columns: {route_id: text, since: date, closed: boolean, name: {type: text, scd: 2}}
facts:
  scans: {source: scans, append_only: true, event_at: day, columns: {day: date, gate: integer}}
  stock:
    source: stock
    grain: [bay]
    replace_by: snapshot
    event_at: day
    columns: {bay: integer, day: date, boxes: integer}
  trips:
    source: trips
    grain: [trip_id]
    event_at: day
    deleted: void
    filter: status <> 'test'
    columns: {trip_id: integer, day: date, revision: integer, void: boolean, status: text}
    references:
      van: {key: [van_id], when_missing: infer}
  parcels:
    source: parcels
    grain: [parcel_id]
    event_at: day
    columns: {parcel_id: integer, day: date, kilos: integer}
"""
KEEPING = MODEL.replace(
    "sources:\n", "sources:\n  scans: {when_gone: keep}\n  trips: {when_gone: keep}\n"
).replace("cursor: changed", "cursor: changed, when_gone: remove")
VANS, STOCK = "van_id,driver,seats\n", "bay,day,boxes\n"
ROUTES, TRIPS = "route_id,since,closed,name\n", "trip_id,day,revision,void,status,van_id\n"


def scans(*gates):
    return "day,gate\n" + "".join(f"2024-01-01,{gate}\n" for gate in gates)


def stock(**bays):
    return STOCK + "".join(f"{bay[1:]},2024-01-01,{boxes}\n" for bay, boxes in bays.items())


# Each day's files, and what it does to the table of parcels.
FIRST_DAYS = [
    (
        {
            "vans/2024-01-01.csv": VANS + "V1,Ann,2\nV2,Bo,2\nV3,Cy,2\n",
            "vans/2024-03-01.csv": VANS + "V1,Ann,2\nV2,Di,many\nV4,Ed,2\n",
            "routes/1.csv": ROUTES + "R1,2024-01-01,,North\nR2,2024-01-01,,South\nR2,2024-01-01,true,South\n",
            "scans/gate.csv": scans(1, 2, 2, "x"),
            "stock/2024-01-01.csv": stock(b1=5, b2=5, b3=5, b4=5),
            "trips/all.csv": TRIPS + "1,2024-01-10,1,,ok,V1\n2,2024-02-10,1,,ok,V2\n3,2024-02-10,1,,ok,V1\n",
        },
        "INSERT INTO staging.parcels VALUES (1, '2024-01-01', 1, 1), (2, '2024-01-01', 1, 2)",
    ),
    (
        {
            "vans/2024-02-01.csv": VANS + "V1,Flo,2\nV2,Bo,2\nV3,Cy,2\n",
            "scans/gate.csv": scans(1, 2, 2, "x", 3),
            "stock/2024-01-02.csv": stock(b1=5, b2=6, b4="x"),
            "trips/all.csv": TRIPS + "1,2024-01-10,1,,ok,V1\n2,2024-02-10,2,true,ok,V2\n",
            "trips/more.csv": TRIPS + "1,2024-01-10,2,,late,V1\n3,2024-02-10,2,,test,V1\n",
        },
        "INSERT INTO staging.parcels VALUES (3, '2024-01-01', 1, 3)",
    ),
    (
        {"scans/gate.csv": scans(3, 4), "scans/spare.csv": scans(3, 4)},
        "INSERT INTO staging.parcels VALUES (4, '2024-01-01', 1, 4)",
    ),
]
LATER_DAYS = [
    (
        {
            "vans/2024-01-15.csv": VANS + "V1,Ann,2\nV2,Gil,2\n",
            "vans/2024-04-01.csv": VANS + "V1,Ann,2\nV3,Cy,2\nV4,Ed,2\n",
            "scans/gate.csv": scans(3, 4, 5),
            "stock/2024-01-03.csv": stock(b1=5, b3=7, b4="x"),
            "trips/all.csv": TRIPS
            + "1,2024-01-10,1,,ok,V1\n2,2024-02-10,2,true,ok,V2\n4,2024-03-10,1,,ok,V4\n",
        },
        "UPDATE staging.parcels SET kilos = 9, changed = 5 WHERE parcel_id = 1",
    ),
    ({}, "DELETE FROM staging.parcels WHERE parcel_id = 2"),
]


def open_depot(project, model):
    project.model(model)
    project.write(
        "vans.csv",
        """
        van_key,van_id,driver,seats,valid_from,valid_to
        70,V1,Al,2,2022-01-01,2023-01-01
        71,V1,Ann,2,2023-01-01,
        72,V9,Zoe,2,2022-01-01,
        """,
    )
    project.run("adopt van vans.csv --now 2024-05-01")
    table = "CREATE TABLE staging.parcels (parcel_id INTEGER, day DATE, kilos INTEGER, changed INTEGER)"
    change_table(project, f"CREATE SCHEMA staging; {table}")
    play(project, FIRST_DAYS, "2024-06")


def play(project, days, month):
    for day, (files, statement) in enumerate(days, 1):
        for path, content in files.items():
            project.deliver(path, content)
        change_table(project, statement)
        project.run(f"load --now {month}-0{day}")


def change_table(project, statement):
    with duckdb.connect(project.folder / "warehouse.duckdb") as connection:
        connection.execute(statement)
