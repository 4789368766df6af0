"""What happens around a load: files that move and change, snapshots, cursors, frames and changes of model."""

import gzip
import os

import pandas as pd
import pytest

from lateetl_assets import Project as Api

SALES = "facts: {s: {source: s, grain: [id], event_at: day, columns: {id: integer, day: date, n: integer}}}"
LOG = SALES.replace("grain: [id]", "append_only: true")
MEMBERS = "dimensions: {s: {source: s, key: [id], columns: {id: integer, n: {type: text, scd: 2}}}}"
SNAPSHOTS = {
    "dimension": (
        MEMBERS.replace("key:", "snapshot: true, key:"),
        "dim_s WHERE is_current AND NOT is_deleted AND s_key > 0",
    ),
    "fact": (SALES.replace("grain:", "replace_by: snapshot, grain:"), "fact_s"),
}


def csv(*rows):
    """Each row is an id, or an id and its number."""
    pairs = (row if isinstance(row, tuple) else (row, 0) for row in rows)
    return "day,id,n\n" + "".join(f"2024-01-01,{id},{n}\n" for id, n in pairs)


def load(project, files, exit_code=0, options=""):
    for name, content in files.items():
        project.deliver(f"s/{name}", content)
    return " ".join(project.run(f"load {options}", exit_code).split())


def column(project, name="n", rows="fact_s"):
    return [value for (value,) in project.rows(f"SELECT {name} FROM {rows} ORDER BY 1")]


def move(project, old, new):
    target = project.folder / "landing/s" / new
    target.parent.mkdir(parents=True, exist_ok=True)
    (project.folder / "landing/s" / old).rename(target)
    if new.endswith(".gz"):
        target.write_bytes(gzip.compress(target.read_bytes()))


@pytest.mark.parametrize("new", ["archive/1.csv", "1.csv.gz", "renamed.csv", "2024-03-05/1.csv.gz"])
def test_a_file_that_moves_does_not_undo_its_correction(project, new):
    project.model(SALES)
    load(project, {"1.csv": csv((1, 10)), "2.csv": csv((1, 11))})
    move(project, "1.csv", new)
    project.model(
        SALES.replace(
            "facts: {",
            f"facts: {{later: {SALES.removeprefix('facts: {s: ')[:-1]}, ",
        )
    )
    load(project, {})
    assert column(project) == [11]
    assert column(project, "path", "dim_datafeed") == sorted(["s/2.csv", f"s/{new}"])
    assert column(project, rows="fact_later") == [11]


@pytest.mark.parametrize(("old", "new"), [("2024-01-01.csv", "2024-01-02.csv"), ("a=1/x.csv", "a=2/x.csv")])
def test_a_file_with_another_date_or_partition_is_another_delivery(project, old, new):
    project.model(SALES)
    load(project, {old: csv((1, 10)), "z.csv": csv((1, 11))})
    move(project, old, new)
    load(project, {})
    assert column(project) == [10]


def test_a_log_that_is_rotated_twice_counts_each_row_once(project):
    project.model(LOG)
    load(project, {"app.csv": csv(1, 2)})
    load(project, {"app.1.csv": csv(1, 2, 3), "app.csv": csv(1, 4)})
    move(project, "app.1.csv", "app.2.csv.gz")
    load(project, {"app.1.csv": csv(1, 4, 5), "app.csv": csv(6)})
    assert column(project, "id") == [1, 1, 2, 3, 4, 5, 6]


def test_an_export_goes_on_at_its_path_when_its_last_edition_is_archived(project):
    project.model("sources: {s: {when_gone: remove}}\n" + SALES)
    load(project, {"all.csv": csv(1, 2)})
    move(project, "all.csv", "old/all.csv")
    load(project, {"all.csv": csv(1, 3)})
    assert column(project, "id") == [1, 3]


def test_a_file_with_the_old_size_and_time_is_noticed(project):
    project.model(SALES)
    for id in (1, 2):
        project.deliver("s/x.csv", csv(id))
        os.utime(project.folder / "landing/s/x.csv", (0, 0))
        load(project, {})
    assert column(project, "id") == [1, 2]


def test_a_copy_that_is_seen_half_way_does_not_undo_a_correction(project):
    project.model("sources: {s: {when_gone: remove}}\n" + SALES)
    january = csv(1, (2, 20), (3, 30))
    load(project, {"1.csv": january, "2.csv": csv((2, 21), (3, 31))})
    load(project, {"1.csv": january[: january.index("20\n") + 1]})
    load(project, {"1.csv": january})
    assert column(project) == [0, 21, 31]


def test_a_torn_key_leaves_no_member(project):
    project.model(MEMBERS)
    load(project, {"x.csv": "n,id\na,1\nb,12"})
    load(project, {"x.csv": "n,id\na,1\nb,123\n"})
    assert column(project, "id", "dim_s WHERE s_key > 0") == [1, 123]
    assert "gave way to the whole row" in project.run("explain s 12")


@pytest.mark.parametrize(("when_gone", "ids"), [("keep", [1, 2, 3, 4]), ("remove", [2, 3, 4])])
@pytest.mark.parametrize("model", [SALES, LOG])
def test_what_a_gone_row_means_must_be_said(project, model, when_gone, ids):
    project.model(model)
    load(project, {"x.csv": csv(1, 2)})
    assert "when_gone" in load(project, {"x.csv": csv(2, 3)}, 1)
    project.model(f"sources: {{s: {{when_gone: {when_gone}}}}}\n{model}")
    load(project, {})
    load(project, {"x.csv": csv(4)})
    assert column(project, "id") == ids


def test_a_removed_grain_does_not_fall_back_on_its_older_row(project):
    project.model("sources: {s: {when_gone: remove}}\n" + SALES)
    for rows in ([(1, 10), 2], [(1, 11), 2], [2]):
        load(project, {"x.csv": csv(*rows)})
    assert column(project, "id") == [2]
    assert "when_gone: remove" in project.run("explain s 1")


@pytest.mark.parametrize("kind", SNAPSHOTS)
def test_a_snapshot_comes_in_parts_and_editions(project, kind):
    model, rows = SNAPSHOTS[kind]
    project.model(model)
    load(project, {"2024-01-01/a.csv": csv(1, 2, 3), "2024-01-01/b.csv": csv(4, 5)})
    assert "would delete 4 of the 5" in load(project, {"2024-01-02/a.csv": csv(1)}, 1)
    load(project, {"2024-01-02/b.csv": csv(2, 3, 4)})
    assert column(project, "id", rows) == [1, 2, 3, 4]
    load(project, {"2024-01-02/a.csv": csv(5)})
    assert column(project, "id", rows) == [2, 3, 4, 5]
    load(project, {"2024-01-02/whole.csv": csv(1, 2, 3)})
    assert column(project, "id", rows) == [1, 2, 3]
    project.run("retract s/2024-01-02/whole.csv")
    assert column(project, "id", rows) == [2, 3, 4, 5]
    assert "nothing was changed" in project.run("retract s/2024-01-02/b.csv", 1)
    project.run("verify")


@pytest.mark.parametrize("kind", SNAPSHOTS)
def test_a_short_snapshot_is_caught_whichever_comes_first(project, kind):
    project.model(SNAPSHOTS[kind][0])
    load(project, {"2024-02-01.csv": csv(1)})
    assert "s/2024-02-01.csv, which follows" in load(project, {"2024-01-01.csv": csv(1, 2, 3)}, 1)
    project.run("retract s/2024-02-01.csv")
    load(project, {})
    assert column(project, "id", SNAPSHOTS[kind][1]) == [1, 2, 3]


@pytest.mark.parametrize("kind", SNAPSHOTS)
def test_an_unchanged_row_is_not_stored_again_and_a_malformed_one_spares_only_itself(project, kind):
    project.model(SNAPSHOTS[kind][0])
    load(project, {f"2024-01-0{day}.csv": csv(1, 12, 4, 5, 6, 125) for day in (1, 2, 3)})
    assert len(project.rows(f"SELECT 1 FROM {project.star.tables['s'].stored}")) == 6
    assert project.rows("SELECT count(*) FROM lateetl_repeats") == [(0,)]
    load(project, {"2024-01-04.csv": csv((125, "1,extra"), 4, 5, 6)})
    load(project, {"2024-01-05.csv": csv(4, 5, 6).replace("n\n", "n\nextra,2024-01-01,125,0\n")})
    assert column(project, "id", SNAPSHOTS[kind][1]) == [4, 5, 6, 125]


def test_a_late_snapshot_inside_adopted_history_leaves_the_later_ones_right(project):
    project.model(SNAPSHOTS["dimension"][0])
    project.write(
        "old.csv", "s_key,id,n,valid_from,valid_to\n17,1,a,2020-01-01,2022-01-01\n52,1,b,2022-01-01,\n"
    )
    project.run("adopt s old.csv")
    load(project, {"2023-01-01.csv": csv((1, "c"))})
    load(project, {"2021-01-01.csv": csv((1, "c"))})
    assert project.rows("SELECT year(valid_from), n FROM dim_s WHERE s_key > 0 ORDER BY 1") == [
        (1900, "a"),
        (2021, "c"),
        (2022, "b"),
        (2023, "c"),
    ]
    project.model(SNAPSHOTS["dimension"][0].replace("scd: 2", "scd: 1"))
    assert "52 of 1" in project.run("plan")
    assert "lateetl migrate" in load(project, {}, 2)
    project.run("migrate")
    assert column(project, "s_key", "dim_s") == [-2, -1, 17]


def table(project, source, model=SALES, cursor="TIMESTAMP"):
    project.model(f"sources: {{s: {{table: staged, {source}}}}}\n{model}")
    project.execute(f"CREATE TABLE staged (id INTEGER, n INTEGER, u {cursor}, day DATE DEFAULT '2024-01-01')")

    def change(statement, options="", exit_code=0):
        project.execute(statement.replace("+", "INSERT INTO staged (id, n, u) VALUES"))
        return load(project, {}, exit_code, options)

    return change


def test_a_cursor_misses_no_late_commit_and_no_deletion(project):
    change = table(project, "cursor: u", cursor="INTEGER")
    change("+ (1, 0, 10), (2, 0, 10)")
    change("+ (3, 0, 9)")
    assert "when_gone" in change("DELETE FROM staged WHERE id = 1", exit_code=1)
    project.model(f"sources: {{s: {{table: staged, cursor: u, when_gone: remove}}}}\n{SALES}")
    change("+ (4, 0, 11)")
    assert column(project, "id") == [2, 3, 4]
    change("+ (5, 0, 12)")
    assert column(
        project, "rows_received", "dim_audit WHERE audit_key = (SELECT max(audit_key) FROM dim_audit)"
    ) == [2]


def test_reconciling_waits_until_it_is_due_and_the_mark_stays_in_the_present(project):
    change = table(project, "cursor: u, reconcile: 1d")
    change("+ (1, 0, '2204-01-01'), (2, 0, '2024-01-05')", "--now 2024-02-01")
    change("+ (3, 0, '2024-01-06'), (4, 0, '2024-01-01')", "--now '2024-02-01 12:00'")
    assert column(project, "id") == [1, 2, 3]
    load(project, {}, options="--now 2024-02-02")
    assert column(project, "id") == [1, 2, 3, 4]
    change("+ (5, 0, '2024-01-01')", "--now 2024-02-02 --reconcile")
    assert column(project, "id") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "model", [SALES.replace("grain:", "replace_by: [day], grain:"), LOG.replace("id: integer, ", "")]
)
def test_a_cursor_reads_whole_sets_and_counts_equal_events(project, model):
    change = table(project, "cursor: u", model, "INTEGER")
    for number in (1, 2, 3, 4):
        change(f"+ ({number}, 7, {number})")
    assert column(project) == [7, 7, 7, 7]


@pytest.mark.parametrize("whole", ["file", "snapshot"])
def test_a_cursor_cannot_give_a_whole(project, whole):
    table(project, "cursor: u", SALES.replace("grain:", f"replace_by: {whole}, grain:"))
    assert "Remove the cursor" in load(project, {}, 2)


@pytest.mark.parametrize("kind", SNAPSHOTS)
def test_a_table_is_a_snapshot_as_of_its_load(project, kind):
    change = table(project, "", SNAPSHOTS[kind][0], "INTEGER")
    change("+ (1, 0, 0), (2, 0, 0), (3, 0, 0)", "--now 2024-02-01")
    change("DELETE FROM staged WHERE id = 2", "--now 2024-01-01")
    assert column(project, "id", SNAPSHOTS[kind][1]) == [1, 3]


def test_a_query_over_the_model_loads_after_what_it_reads(project):
    days = "dimensions: {days: {source: days, key: [day], columns: {day: date}}}"
    project.model(f"sources: {{days: {{query: select day from fact_s}}}}\n{days}\n{SALES}")
    load(project, {"1.csv": csv(1)})
    assert len(column(project, "day", "dim_days WHERE days_key > 0")) == 1


def test_each_frame_is_a_delivery(project):
    project.model(LOG)
    for ids in ([1, 2], [1, 3], [1, 3], [1, 2]):
        Api.from_file(project.folder).load(
            frames={"s": pd.DataFrame({"day": "2024-01-01", "id": ids, "n": 0})}
        )
    assert column(project, "id") == [1, 1, 2, 3]


def test_one_wrong_clock_moves_only_what_it_loaded(project):
    project.model(MEMBERS)
    for number, (row, now) in enumerate(
        [((1, "a"), 2024), ((2, "x"), 2204), ((1, "b"), 2025), ((2, "y"), 2026)]
    ):
        load(project, {f"{number}.csv": csv(row)}, options=f"--now {now}-01-01")
    versions = "SELECT id, year(valid_from), n FROM dim_s WHERE s_key > 0 ORDER BY 1, 2"
    assert project.rows(versions) == [(1, 1900, "a"), (1, 2025, "b"), (2, 1900, "y")]


def test_a_file_dated_today_follows_one_that_was_loaded_this_morning(project):
    project.model(MEMBERS)
    load(project, {"all.csv": csv((1, "a"), (2, "a"))}, options="--now '2024-03-01 10:00'")
    load(
        project,
        {"2024-02-29.csv": csv((1, "old")), "2024-03-01.csv": csv((2, "new"))},
        options="--now 2024-03-02",
    )
    assert column(project, rows="dim_s WHERE is_current AND s_key > 0") == ["a", "new"]


def test_several_columns_make_a_version(project):
    project.model(
        SALES.replace("grain:", "version_at: [file, at], grain:").replace(
            "n: integer", "n: integer, file: text, at: integer"
        )
    )
    load(project, {"1.csv": "id,day,n,file,at\n1,2024-01-01,3,b,2\n1,2024-01-01,1,a,9\n1,2024-01-01,2,b,1\n"})
    assert column(project) == [3]


def test_a_formula_or_filter_that_cannot_reach_stored_rows_is_refused(project):
    def with_formula(formula):
        project.model(SALES.replace("n: integer", f"total: {{type: integer, derive: '{formula}'}}"))

    with_formula("cast(n as integer) * 2")
    load(project, {"1.csv": csv((1, 10)), "2.csv": csv((2, 20))})
    (project.folder / "landing/s/1.csv").unlink()
    with_formula("cast(n as integer) * 3")
    assert "for 1 row, what the `derive` of total needs" in " ".join(project.run("plan", 2).split())
    assert "--forward-only" in load(project, {}, 2)
    project.run("migrate --forward-only")
    assert column(project, "total") == [20, 60]
    with_formula("id * 100")
    load(project, {})
    assert column(project, "total") == [100, 200]


def test_a_filter_reaches_stored_rows_and_lets_them_go_again(project):
    model = "timezone: Asia/Tokyo\n" + SALES.replace("day: date", "day: timestamp")
    project.model(model)
    load(project, {"1.csv": csv((1, 10), (1, -1), (2, 20))})
    before = project.rows("SELECT id, day, n FROM fact_s ORDER BY 1")
    (project.folder / "landing/s/1.csv").unlink()
    project.model(model.replace("grain:", "filter: n > 0, grain:"))
    load(project, {})
    assert column(project) == [20]
    project.model(model)
    load(project, {})
    assert project.rows("SELECT id, day, n FROM fact_s ORDER BY 1") == before


def test_a_logs_reject_that_went_stays_out_when_the_model_accepts_it(project):
    model = """
        sources: {hits: {when_gone: remove}}
        facts: {hits: {source: hits, append_only: true, event_at: day, columns: {day: date, ms: %s}}}
    """
    project.model(model % "integer")
    for rows in ("2024-01-01,1\n2024-01-02,2.5\n2024-01-03,3.5\n", "2024-01-01,1\n2024-01-03,3.5\n"):
        project.deliver("hits/1.csv", "day,ms\n" + rows)
        project.run("load")
    project.model(model % "double")
    project.run("load")
    assert project.rows("SELECT ms FROM fact_hits ORDER BY ms") == [(1,), (3.5,)]


def test_a_window_that_moves_while_its_reading_changes_counts_no_row_twice(project):
    window = "sources: {s: {when_gone: keep}}\n"
    project.model(window + LOG.replace("id: integer, ", ""))
    load(project, {"x.csv": csv((0, -1), (0, -2))})
    project.model(
        window
        + LOG.replace("id: integer, ", "").replace(
            "n: integer", "n: {type: integer, derive: abs(cast(n as integer))}"
        )
    )
    load(project, {"x.csv": csv((0, -2), (0, -3))})
    assert column(project) == [1, 2, 3]


def test_a_retraction_holds_for_a_moved_file_and_a_table_added_later(project):
    project.model(SALES)
    load(project, {"1.csv": csv((1, 10)), "test.csv": csv((1, 999))})
    project.run("retract s/test.csv")
    move(project, "test.csv", "old/test.csv")
    later = SALES.replace("facts: {s: {source: s", "t: {source: again")[:-1]
    project.model(f"sources: {{again: {{files: s}}}}\n{SALES[:-1]}, {later}}}")
    load(project, {})
    assert column(project) == column(project, rows="fact_t") == [10]


def test_plan_counts_what_a_drop_would_not_get_back(project):
    project.model(SALES)
    load(project, {"1.csv": csv(1, 2), "2.csv": csv(3)})
    load(project, {"2.csv": csv(3, 4)})
    (project.folder / "landing/s/1.csv").unlink()
    assert "lose 2 rows that no file has any more, from s/1.csv" in project.run("plan --drop s")
    project.model(SALES.replace(", n: integer", ""))
    assert "lose the n of 4 rows" in project.run("plan --drop s.n")


@pytest.mark.system
def test_thousands_of_undated_records_of_one_member_load(project):
    project.model(
        MEMBERS.replace("key:", "effective_at: day, key:").replace("id: integer", "id: integer, day: date")
    )
    load(project, {"1.csv": "day,id,n\n" + "".join(f",1,{n % 3}\n" for n in range(3000))})
    days = pd.date_range("2010-01-01", periods=3000)
    load(project, {"2.csv": "day,id,n\n" + "".join(f"{day:%F},1,{n % 3}\n" for n, day in enumerate(days))})
    assert len(project.rows("SELECT 1 FROM dim_s WHERE s_key > 0 AND year(valid_from) < 2020")) == 3000
