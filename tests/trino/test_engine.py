"""What the Trino engine does differently, held against DuckDB's behaviour."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
import sqlglot

from lateetl_assets.errors import WarehouseError
from lateetl_assets.model.types import DATE, INTEGER, TEXT, table_columns
from lateetl_assets.warehouse.engine import values
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql

pytestmark = pytest.mark.trino

COLUMNS = table_columns(id=INTEGER, name=TEXT)
DATED = table_columns(date_key=INTEGER, name=TEXT)


@pytest.fixture(params=["lake"])
def engine(request, on_trino, warehouse):
    on_trino.settings = warehouse(catalog=request.param)
    on_trino.model("")
    with open_warehouse(on_trino.star) as opened:
        yield opened.engine


def listed(engine, table):
    return sorted(engine.rows(sql("SELECT * FROM $table", table=table)))


def test_staged_rows_keep_their_names_and_values(engine):
    query = sqlglot.parse_one(
        """
        SELECT
            'it''s \\ Zoë 😀' AS "Unit, ""Price"" ", 9223372036854775807 AS big,
            CAST(1 AS UTINYINT) AS small,
            CAST('-1234567890123456789.0123456789' AS DECIMAL(38, 10)) AS wide,
            1.25 AS narrow, 0.1e0 AS ratio,
            DATE '0001-01-01' AS day, TIMESTAMP '1500-03-01 01:02:03.456789' AS early,
            TIMESTAMP '9999-12-31 23:59:59.999999' AS late, true AS yes, NULL AS nothing
        """,
        dialect="duckdb",
    )
    with engine.transaction():
        kept = engine.work_table("kept", engine.from_local(query))
        assert listed(engine, kept.name) == [
            (
                *(
                    "it's \\ Zoë 😀",
                    2**63 - 1,
                    1,
                    Decimal("-1234567890123456789.0123456789"),
                    Decimal("1.25"),
                    0.1,
                ),
                *(date.min, datetime(1500, 3, 1, 1, 2, 3, 456789), datetime.max, True, None),
            )
        ]


def test_values_too_long_for_one_statement_are_written(engine):
    rows = [(1, "it's refused. " * 100_000), (2, None)]
    with engine.transaction():
        engine.create_table("dim_a", COLUMNS)
        engine.insert_values("dim_a", COLUMNS, rows[::-1])
        engine.replace("dim_a", COLUMNS, ["id"], values(COLUMNS, [(2, rows[0][1])]))
    assert listed(engine, "dim_a") == [rows[0], (2, rows[0][1])]


def test_a_work_table_keeps_a_column_of_bare_nulls(engine):
    with engine.transaction():
        kept = engine.work_table("kept", sql("SELECT 1 AS a, NULL AS b, 2 AS c"))
        either = sql("SELECT * FROM $kept UNION ALL SELECT 3, DATE '2024-01-01', 4", kept=kept.name)
        assert sorted(engine.rows(either)) == [(1, None, 2), (3, date(2024, 1, 1), 4)]


def test_nulls_count_as_they_do_on_duckdb(engine, on_duckdb):
    query = """
        SELECT
            arg_max(yes, id), arg_max_null(yes, id), arg_min(yes, -id), arg_min_null(yes, -id),
            count(*) FILTER (WHERE yes IS NOT FALSE), count(*) FILTER (WHERE NOT (yes IS TRUE)),
            max(TIMESTAMP '2024-01-01 00:00:00.000001' + INTERVAL (id) SECOND)
        FROM (VALUES (1, false), (2, true), (3, NULL)) AS given(id, yes)
    """
    on_duckdb.model("timezone: UTC")
    assert engine.rows(sqlglot.parse_one(query, dialect="duckdb")) == on_duckdb.rows(query)


def test_functions_mean_what_they_do_on_duckdb(engine, on_duckdb):
    query = """
        SELECT
            greatest(1, n, 2), least(n, 3), least(n, n), md5(word), sha1(word), sha256(word),
            dayofweek(sunday), extract(dow FROM sunday)
        FROM (SELECT CAST(NULL AS BIGINT) AS n, 'Zoë' AS word, DATE '2024-03-03' AS sunday) AS given
    """
    on_duckdb.model("timezone: UTC")
    assert engine.rows(sqlglot.parse_one(query, dialect="duckdb")) == on_duckdb.rows(query)


def test_a_pattern_means_what_it_does_on_duckdb(engine):
    query = (
        r"SELECT regexp_matches('é', '^\pL$'), regexp_matches('é', '[^\pL]'), regexp_matches('\pL', '\\pL')"
    )
    assert engine.rows(sqlglot.parse_one(query, dialect="duckdb")) == [(True, False, True)]


def test_a_null_safe_join_pairs_nulls(engine):
    columns = table_columns(id=INTEGER, day=DATE)
    join = """
        SELECT a.id FROM $a AS a JOIN $b AS b ON a.id = b.id AND a.day IS NOT DISTINCT FROM b.day
    """
    with engine.transaction():
        a, b = (engine.work_table(name, values(columns, [(1, None)])).name for name in "ab")
        engine.client.rows("SET SESSION lake.dynamic_filtering_wait_timeout = '10s'")
        assert engine.rows(sql(join, a=a, b=b)) == [(1,)]


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Havana", "Australia/Lord_Howe"])
def test_time_zones_agree_when_the_clocks_change(engine, on_duckdb, zone):
    days = [(3, 10), (3, 31), (4, 7), (10, 6), (10, 27), (11, 3)]
    times = [
        datetime(2024, *day, microsecond=1) + timedelta(minutes=30 * step)
        for day in days
        for step in range(-50, 9)
    ]
    listing = ", ".join(f"(TIMESTAMP '{time}')" for time in times)
    query = (
        f"SELECT t, to_utc(t, '{zone}'), to_local(t, '{zone}') FROM (VALUES {listing}) AS times(t) ORDER BY t"
    )
    on_duckdb.model("timezone: UTC")
    assert engine.rows(sqlglot.parse_one(query, dialect="duckdb")) == on_duckdb.rows(query)


@pytest.mark.parametrize("engine", ["lake", "shared"], indirect=True)
def test_a_failed_transaction_undoes_rows_tables_and_views(engine, cluster, schema):
    with engine.transaction():
        engine.create_table("dim_a", COLUMNS)
        engine.insert_values("dim_a", COLUMNS, [(1, "one"), (2, "two")])
        engine.create_view("fact_a", sql("SELECT name FROM dim_a"))
    with pytest.raises(WarehouseError, match="Division by zero"), engine.transaction():
        engine.run(sql("DELETE FROM dim_a WHERE id = 1"))
        engine.rewrite_table("dim_a", COLUMNS[:1], engine.from_local(sql("SELECT 7 AS id")))
        engine.create_view("fact_a", sql("SELECT id FROM dim_a"))
        engine.create_table("dim_b", COLUMNS)
        assert listed(engine, "fact_a") == [(7,)]
        engine.rows(sql("SELECT id % 0 FROM dim_a"))

    names = {name for name in engine.columns() if not name.startswith("lateetl_lock")}
    assert names == {"dim_a", "fact_a"}
    assert not list(cluster.path("staging").glob(f"*.{schema}"))
    # Readers find the views and the tables in one catalog: the warehouse's own, if that can hold views.
    public = f"{'hive' if engine.schema.catalog == 'lake' else 'shared'}.{schema}"
    joined = f"SELECT id, name FROM {public}.fact_a JOIN {public}.dim_a USING (name) ORDER BY id"
    assert cluster.query(joined) == [(1, "one"), (2, "two")]


def test_more_months_than_a_writer_can_open(engine, cluster, schema):
    months = [
        (year * 10000 + month * 100 + 15, "old") for year in range(2000, 2018) for month in range(1, 13)
    ]
    rows = [*months, (-1, "old"), (20000116, "old")]
    with engine.transaction():
        engine.create_table("lateetl_rows", DATED, by_date="date_key")
        assert engine.insert("lateetl_rows", DATED, values(DATED, rows)) == len(rows)
        fresh = engine.work_table("fresh", values(DATED, [(key, "new") for key, _ in months]))
        engine.replace("lateetl_rows", DATED, ["date_key"], fresh.name)
    engine.maintain(["lateetl_rows"], timedelta())

    assert listed(engine, "lateetl_rows") == sorted([*((key, "new") for key, _ in months), *rows[-2:]])
    files = cluster.query(f'SELECT file_count FROM lake.{schema}."lateetl_rows$partitions"')
    assert files == [(1,)] * (len(months) + 1)


def test_a_purged_row_is_in_no_data_file(engine, cluster, schema):
    def names_on_disk():
        files = [str(file) for file in cluster.path("lake", schema).glob("dim_a*/data/*.parquet")]
        return engine.local.execute(
            f"SELECT name FROM read_parquet({files}, union_by_name = true)"
        ).fetchall()

    with engine.transaction():
        engine.create_table("dim_a", COLUMNS)
        engine.insert_values("dim_a", COLUMNS, [(1, "secret"), (2, "kept")])
        engine.run(sql("UPDATE dim_a SET name = 'blank' WHERE id = 1"))
    assert ("secret",) in names_on_disk()
    engine.purge(["dim_a"])
    assert set(names_on_disk()) - {(None,)} == {("blank",), ("kept",)}
