import re
from contextlib import suppress

import pytest

from lateetl_assets.errors import ModelError
from lateetl_assets.evolution import apply as model_change
from lateetl_assets.schema.applied import applied_star, remember_model
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse
from lateetl_assets.warehouse.state import State
from tests.safety.shop import MODEL, contents, load, open_shop
from tests.scenarios import ROOT, all_scenarios

slow = pytest.mark.system


def edited(*replacements, model=MODEL):
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in model
        model = model.replace(old, new, 1)
    return model


def change(name, *replacements, marks=slow):
    return pytest.param(edited(*replacements), id=name, marks=marks)


NAME, TIER, BAND = "      name: text\n", "tier: {type: text, scd: 2}", "band: {type: text, scd: 5}"
GIFT, FREIGHT = "      gift: {", "      freight: decimal(8,2)\n"
REFERRER = "      referrer: {dimension: customer, key: [referrer_id], when_missing: unknown%s}\n" + GIFT
# Each gives the same warehouse as if the model had always been so.
CHANGES = [
    change(
        "many at once",
        *(NAME, NAME + "      city: {type: text, scd: 6}\n"),
        *(TIER, "tier: {type: text, scd: 4}"),
        *(
            "manager: {type: text, scd: 2}\n",
            "manager: {type: text, scd: 2}\n      office: {type: text, scd: 2}\n",
        ),
        *(FREIGHT, FREIGHT + "      weight: integer\n"),
        *(GIFT, REFERRER % ""),
        *("decimal(8,2)\n", "decimal(12,2)\n"),
        marks=(),
    ),
    *(change(f"scd 2 to {scd}", TIER, f"tier: {{type: text, scd: {scd}}}") for scd in (0, 1, 3, 5, 6)),
    *(change(f"scd 5 to {scd}", BAND, f"band: {{type: text, scd: {scd}}}") for scd in (1, 2, 4)),
    change("history begins", "title: text", "title: {type: text, scd: 2}"),
    change("profiles begin", "title: text", "title: {type: text, scd: 5}"),
    change(
        "a column that no file has",
        FREIGHT,
        FREIGHT + "      tax: {type: integer, optional: true, default: 3}\n",
    ),
    change(
        "a derived column", FREIGHT, FREIGHT + "      double_freight: {type: double, derive: freight * 2}\n"
    ),
    change("a renamed attribute", "title: text", "label: {type: text, from: title}"),
    change(
        "a renamed key",
        "[product_id]\n",
        "[sku]\n",
        "product_id: integer",
        "sku: {type: integer, from: product_id}",
    ),
    change("a wider number", "line: integer", "line: decimal(9,2)"),
    change("a wider key", "product_id: integer", "product_id: decimal(20,0)"),
    change(
        "dates become times",
        "changed_at: date",
        "changed_at: timestamp",
        "ordered_at: date",
        "ordered_at: timestamp",
    ),
    change("a key is shown", FREIGHT, FREIGHT + "      customer_id: text\n"),
    change("a reference without repair", GIFT, REFERRER % ", repair: false"),
    change(
        "a group",
        GIFT,
        "      friend: {dimension: customer, when_missing: unknown, group: [{key: [referrer_id]}]}\n" + GIFT,
    ),
    change("a date role", "event_at: ordered_at", "event_at: ordered_at\n    dates: {due: ordered_at}"),
    change("the current version", "carry: {name: buyer}", "carry: {name: buyer}, as_of: current"),
    change("a looser policy", "queue, max_wait: 1d, then: unknown", "unknown"),
    change("no allocation", ", allocate: {by: amount}", ""),
    change("another allocation", "{by: amount}", "{by: line}"),
    change("ignore_case", "key: [customer_id]\n", "key: [customer_id]\n    ignore_case: true\n"),
    change(
        "a dimension and a fact",
        "facts:",
        "  buyer: {source: orders, key: [buyer], columns: {buyer: text}}\n"
        "facts:\n  visits: {source: orders, grain: [at], event_at: at,"
        " columns: {at: {type: date, from: ordered_at}}}",
    ),
]


@pytest.mark.parametrize("model", CHANGES)
def test_a_change_gives_what_the_new_model_would_have(model, shop, new_project):
    shop.model(model)
    assert "The next `lateetl load` does this" in shop.run("plan")
    assert load(shop).ok
    open_shop(fresh := new_project(), model)
    assert contents(shop) == contents(fresh)
    assert "in line" in shop.run("plan")


@pytest.mark.parametrize(
    ("replacements", "cause"),
    [
        (("      title: text\n", ""), "run `lateetl migrate --drop product.title`"),
        ((MODEL[MODEL.index("  lines:") :], ""), "run `lateetl migrate --drop lines`"),
        (
            ("grain: [order_id, line]", "grain: [order_id, line, amount]"),
            "the grain would change from [order_id, line] to",
        ),
        (("product_id: integer", "product_id: text"), "product_id identifies rows"),
        (("title: text", "title: integer"), "from text to integer, which is not a widening"),
        (("amount: integer", "amount: decimal(2,1)"), "the stored value 10 does not fit"),
        (("    snapshot: true\n", ""), "snapshot would change"),
        (("codesets:", "timezone: Asia/Tokyo\ncodesets:"), "`timezone: UTC` under sources.regions"),
    ],
)
def test_a_change_that_loses_something_is_refused_untouched(replacements, cause, shop):
    file = shop.folder / "warehouse.duckdb"
    before = file.read_bytes()
    shop.model(edited(*replacements))
    assert cause in shop.run("plan", 2)
    assert cause in shop.run("load", 2)
    assert file.read_bytes() == before


@slow
@pytest.mark.parametrize(
    ("replacements", "drops"),
    [
        (("      " + BAND + "\n", ""), "customer.band"),
        ((MODEL[MODEL.index("  lines:") :], ""), "lines"),
        (
            (
                "      product: {key: [product_id], when_missing: queue, max_wait: 1d, then: unknown}\n",
                "",
                "{by: amount}}\n    references:",
                "{by: amount}}",
            ),
            "lines.product_id",
        ),
        ((), "customer"),
        ((), "region"),
        ((), "orders"),
    ],
)
def test_what_is_dropped_leaves_no_trace(replacements, drops, shop, new_project):
    shop.model(model := edited(*replacements))
    shop.run(f"migrate --drop {drops} --now 2024-04-03")
    open_shop(fresh := new_project(), model)
    assert contents(shop) == contents(fresh)
    listing = "SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE NOT internal"
    assert sorted(shop.rows(listing)) == sorted(fresh.rows(listing))


LOG = """
facts:
  clicks: {source: clicks, append_only: true, event_at: at, columns: {at: date%s}}
"""


def test_a_log_that_gains_a_column_counts_no_row_twice(project):
    project.model(LOG % "")
    for rows in ("2024-01-01,a\n", "2024-01-01,a\n2024-01-01,b\n"):
        project.deliver("clicks/log.csv", "at,page\n" + rows)
        project.run("load")
    project.model(LOG % ", page: text")
    project.deliver("clicks/log.csv", "at,page\n2024-01-01,a\n2024-01-01,b\n2024-01-02,c\n")
    project.run("load")
    assert project.rows("SELECT page FROM fact_clicks ORDER BY page") == [("a",), ("b",), ("c",)]


def test_a_number_that_becomes_text_gets_its_spelling_back(project):
    project.model(LOG % ", zip: integer")
    project.deliver("clicks/1.csv", "at,zip\n2024-01-01,00501\n")
    project.deliver("clicks/2.csv", "at,zip\n2024-01-02,00602\n")
    project.run("load")
    (project.folder / "landing/clicks/2.csv").unlink()
    project.model(LOG % ", zip: text")
    assert "zip could not be read for 1 row" in project.run("load")
    assert project.rows("SELECT zip FROM fact_clicks ORDER BY zip") == [("00501",), ("602",)]


SALES = """
dimensions:
  store: {source: stores, key: [store_id], columns: {store_id: text}}
facts:
  sales:
    source: sales
    grain: [id]
    event_at: at
    columns: {id: integer, at: date}
    references: {%s}
"""
STORE = "store: {key: [store_id], when_missing: %s}"


def test_old_rows_stay_under_a_new_group_that_would_discard_them(project):
    project.model(SALES % "")
    project.deliver("sales/1.csv", "id,at,store_id\n1,2024-01-01,A\n2,2024-01-01,\n")
    project.run("load")
    project.model(SALES % "store: {group: [{key: [store_id]}], when_missing: discard, when_empty: discard}")
    project.run("load")
    bridged = "SELECT id, store_key FROM fact_sales JOIN bridge_store USING (store_group_key) ORDER BY id"
    assert project.rows(bridged) == [(1, -1), (2, -1)]


@pytest.mark.parametrize(("before", "has_file"), [("", True), ("", False), (STORE % "unknown", True)])
def test_loaded_rows_stay_under_a_strict_policy(before, has_file, project):
    project.model(SALES % before)
    project.deliver("stores/1.csv", "store_id\nA\n")
    project.deliver("sales/1.csv", "id,at,store_id\n1,2024-01-01,A\n2,2024-01-01,B\n3,2024-01-01,\n")
    project.run("load")
    if not has_file:
        (project.folder / "landing/sales/1.csv").unlink()
    project.model(SALES % (STORE % "discard"))
    project.run("load")
    stores = project.rows("SELECT id, store_id FROM fact_sales JOIN dim_store USING (store_key) ORDER BY id")
    assert stores == [(1, "A" if has_file else None), (2, None), (3, None)]


def test_a_reference_can_go_while_its_key_stays(project):
    project.model(SALES % (STORE % "infer"))
    project.deliver("sales/1.csv", "id,at,store_id\n1,2024-01-01,A\n")
    project.run("load")
    (project.folder / "landing/sales/1.csv").unlink()
    project.model(edited("at: date", "at: date, store_id: text", model=SALES % ""))
    project.run("load")
    assert project.rows("SELECT store_id FROM fact_sales") == [("A",)]


def test_dates_that_are_declared_later_date_the_kept_records(project):
    model = """
        dimensions:
          c: {source: c, key: [id], %scolumns: {id: text, since: date, tier: {type: text, scd: 2}}}
    """
    project.model(model % "")
    project.deliver("c/1.csv", "id,since,tier\nA,2024-02-01,gold\nA,2024-01-01,iron\n")
    project.run("load")
    project.model(model % "effective_at: since, ")
    project.run("load")
    versions = """
        SELECT tier, year(valid_to), has_defaulted_date
        FROM dim_c JOIN dim_audit ON audit_key = updated_audit_key
    """
    assert project.rows(f"{versions} WHERE c_key > 0 ORDER BY valid_from") == [
        ("iron", 2024, False),
        ("gold", 9999, False),
    ]
    assert project.rows("SELECT tier FROM dim_c WHERE c_key = -1") == [("Unknown",)]


def test_ignore_case_is_refused_where_it_would_merge_members(project):
    model = "dimensions:\n  c: {source: c, key: [id], %scolumns: {id: text}}"
    project.model(model % "")
    project.deliver("c/1.csv", "id\nab\nAB\n")
    project.run("load")
    project.model(model % "ignore_case: true, ")
    assert "differ only in case, such as 'AB'" in project.run("load", 2)


def test_a_table_that_has_received_nothing_takes_any_change(project):
    project.model(LOG % ", pgae: text")
    project.deliver("clicks/1.csv", "at,page\n2024-01-01,a\n")
    project.run("load", 1)
    project.model(LOG % ", page: text")
    project.run("load")
    assert project.rows("SELECT page FROM fact_clicks") == [("a",)]


def test_a_table_that_someone_else_made_is_left_alone(project):
    project.model(LOG % "")
    with open_warehouse(project.star) as warehouse:
        warehouse.engine.local.execute("CREATE VIEW fact_clicks AS SELECT 7 AS mine")
    assert "fact_clicks: the database has a table or view of this name" in project.run("load", 2)
    assert project.rows("SELECT mine FROM fact_clicks") == [(7,)]


def test_a_new_release_refreshes_the_views(project, monkeypatch):
    project.model(LOG % "")
    project.run("load")
    with open_warehouse(project.star) as warehouse:
        warehouse.engine.local.execute("CREATE OR REPLACE VIEW fact_clicks AS SELECT 7 AS as_it_was")
    monkeypatch.setattr(model_change, "__version__", "99")
    project.run("load")
    assert project.rows("SELECT date_key FROM fact_clicks") == []


def test_every_model_in_the_manual_and_the_examples_can_be_recalled(project):
    pages = "".join(scenario.text for scenario in all_scenarios())
    written = re.findall(r"`lateetl.yaml`:\n+```yaml\n(.*?)```", pages, re.S)
    recalled = 0
    for text in [*written, *(file.read_text() for file in ROOT.glob("examples/*/lateetl.yaml"))]:
        project.model(text)
        with suppress(ModelError):
            warehouse = Warehouse(project.star, None, State(None, exists=False))
            remember_model(warehouse)
            warehouse.state.set("model version", "another")
            assert applied_star(warehouse).version == warehouse.star.version
            recalled += 1
    assert recalled > 20


CODES = """
codesets:
  ways: {codes: {%s}, when_missing: queue}
facts:
  sales:
    source: sales
    grain: [id]
    event_at: at
    columns: {id: text, at: date, way: {type: text, codeset: ways}}
"""


def test_a_code_that_leaves_the_model_no_longer_translates(project):
    def ways():
        return [way for (way,) in project.rows("SELECT way FROM fact_sales ORDER BY id")]

    project.model(CODES % "w: web, s: shop")
    project.deliver("sales/1.csv", "id,at,way\n1,2024-01-01,w\n2,2024-01-01,s\n")
    project.run("load")
    project.model(CODES % "w: web")
    project.deliver("sales/2.csv", "id,at,way\n3,2024-01-01,s\n")
    assert "codeset_ways: withdraw s" in project.run("plan")
    project.run("load")
    assert (ways(), contents(project)["totals of sales"]["queued"]) == (["web"], 2)
    assert "The model no longer lists it" in project.run("explain codeset_ways * s")
    project.model(CODES % "w: web, s: store")
    project.run("load")
    assert ways() == ["web", "store", "store"]

    # Taken out and put back, with no load of the codeset in between.
    project.model(CODES % "")
    project.run("load sales")
    project.model(CODES % "w: web, s: store")
    project.run("load")
    assert ways() == ["web", "store", "store"]


VALUES = """
facts:
  vitals:
    source: vitals
    grain: [id]
    event_at: at
    columns: {id: text, at: date}
    values: {%s when_missing: queue, mappings: [{%s: pulse, measurement: Pulse}%s]}
"""


@pytest.mark.parametrize(
    ("form", "key", "rows", "active"),
    [
        ("name: n, value: v,", "name", "id,at,n,v\n1,2024-01-01,pulse,60\n2,2024-01-01,mass,70\n", 1),
        # The column is no longer read, so no mapping is missing and what was read stays.
        ("", "column", "id,at,pulse,mass\n1,2024-01-01,60,70\n", 2),
    ],
)
def test_a_mapping_that_leaves_the_model(form, key, rows, active, project):
    project.model(VALUES % (form, key, f", {{{key}: mass, measurement: Mass}}"))
    project.deliver("vitals/1.csv", rows)
    project.run("load")
    project.model(VALUES % (form, key, ""))
    project.run("load")
    assert contents(project)["totals of vitals"].items() >= {"active": active, "queued": 2 - active}.items()


SOURCES = """
facts:
  sales:
    sources: {%s}
    grain: [id]
    event_at: at
    columns: {id: text, at: date}
"""


def test_stored_rows_keep_their_source_when_a_fact_gains_another(project):
    project.model(SOURCES % "till: {}")
    project.deliver("till/1.csv", "id,at\n1,2024-03-01")
    project.run("load")
    project.model(SOURCES % "web: {}, till: {}")
    project.deliver("web/1.csv", "id,at\n1,2024-03-02")
    project.deliver("till/2.csv", "id,at\n1,2024-03-03")
    project.run("load")
    assert project.rows("SELECT date_key FROM fact_sales ORDER BY 1") == [(20240302,), (20240303,)]


def test_a_new_escape_applies_to_stored_rows(project):
    model = """
        sources: {notes: {escape: %s}}
        facts: {note: {source: notes, grain: [id], columns: {id: integer, body: text}}}
    """
    project.deliver("notes/2024-03-01.tsv", "id\tbody\n1\ta\\tb\n2\t\\N\n")
    for escape, bodies in (("none", ["a\\tb", "\\N"]), ("backslash", ["a\tb", None])):
        project.model(model % escape)
        project.run("load")
        assert [body for (body,) in project.rows("SELECT body FROM fact_note ORDER BY id")] == bodies


def test_a_column_is_not_taken_from_elsewhere_in_new_rows_alone_without_consent(project):
    model = "facts: {s: {source: s, grain: [id], columns: {id: integer, amount: {type: integer, from: %s}}}}"
    project.model(model % "gross")
    project.deliver("s/2024-01-01.csv", "id,gross,net\n1,120,100\n")
    project.run("load")
    (project.folder / "landing/s/2024-01-01.csv").unlink()
    project.model(model % "net")
    assert "for 1 row, what the `from` of amount needs" in project.run("load", 2)
    project.run("migrate --forward-only")
    assert project.rows("SELECT amount FROM fact_s") == [(120,)]


def test_a_record_is_undated_only_while_the_model_wants_a_date_that_it_lacks(project):
    model = """
        dimensions:
          c:
            source: c
            key: [id]
            %s
            columns: {id: text, a: date, b: date, n: {type: integer, round: true, scd: %s}}
    """
    flagged = """
        SELECT has_defaulted_date, is_adjusted FROM dim_c JOIN dim_audit ON audit_key = updated_audit_key
        WHERE c_key > 0 ORDER BY id
    """
    project.deliver("c/1.csv", "id,a,b,n\nC1,,2024-01-01,1\nC2,,2024-01-01,1.5\n")
    for dating, scd, is_undated in [
        ("", 2, True),
        ("", 1, False),
        ("effective_at: a", 2, True),
        ("effective_at: b", 2, False),
    ]:
        project.model(model % (dating, scd))
        project.run("load")
        assert project.rows(flagged) == [(is_undated, is_undated), (is_undated, True)]


def test_a_filtered_row_that_lacks_a_new_column_still_ends_its_fact(project):
    model = "facts: {s: {source: s, grain: [id], filter: %s, columns: {id: integer, state: text, %s}}}"
    project.model(model % ("state = 'sold'", ""))
    project.deliver("s/2024-01-01.csv", "id,state\n1,sold\n2,sold\n")
    project.deliver("s/2024-01-02.csv", "id,state\n1,void\n")
    project.run("load")
    project.model(model % ("state = 'sold'", "note: text"))
    project.run("load")
    assert project.rows("SELECT id FROM fact_s") == [(2,)]
    assert project.rows("SELECT * FROM rejects_s") == []
    project.model(model % ("null", "note: text"))
    assert "for 1 row that the filter left out, note was not kept" in project.run("load", 2)
    project.model(model % ("null", "note: {type: text, optional: true}"))
    project.run("load")
    assert project.rows("SELECT id, state FROM fact_s ORDER BY id") == [(1, "void"), (2, "sold")]


def test_a_stored_row_is_not_taken_for_a_filtered_line_of_its_changed_file(project):
    model = "facts: {s: {source: s, grain: [id], filter: stage = 'final', columns: {id: integer, %s}}}"
    project.model(model % "")
    project.deliver("s/2024-01-01.csv", first := "id,stage,n\n1,draft,5\n1,final,7\n")
    project.run("load")
    project.deliver("s/2024-01-01.csv", first + "2,final,9\n")
    project.run("load")
    project.model(model % "n: integer")
    project.run("load")
    assert project.rows("SELECT id, n FROM fact_s ORDER BY id") == [(1, 7), (2, 9)]


def test_a_stored_deletion_is_not_taken_for_another_in_its_changed_file(project):
    model = """
        sources: {s: {when_gone: keep}}
        facts:
          s: {source: s, grain: [id], deleted: void, columns: {id: integer, void: boolean, n: %s}}
    """
    project.model(model % "integer")
    project.deliver("s/2024-01-01.csv", "id,void,n\n1,,1\n")
    project.deliver("s/2024-01-02.csv", "id,void,n\n1,true,2\n")
    project.run("load")
    project.deliver("s/2024-01-02.csv", "id,void,n\n1,true,3\n")
    project.run("load")
    project.model(model % "double")
    project.run("load")
    assert project.rows("SELECT n FROM lateetl_rows_s ORDER BY datafeed_key") == [(1,), (2,), (3,)]


def test_a_row_that_was_filtered_without_its_file_is_still_known_when_it_is_sent_again(project):
    model = "facts: {s: {source: s, grain: [id], filter: %s, columns: {id: integer, n: integer}}}"
    project.model(model % "null")
    project.deliver("s/2024-01-01.csv", first := "id,n\n1,0\n")
    project.deliver("s/2024-01-02.csv", "id,n\n1,7\n")
    project.run("load")
    (project.folder / "landing/s/2024-01-01.csv").unlink()
    project.model(model % "n > 0")
    project.run("load")
    project.deliver("s/2024-01-01.csv", first + "2,5\n")
    project.run("load")
    assert project.rows("SELECT id, n FROM fact_s ORDER BY id") == [(1, 7), (2, 5)]


def test_a_filtered_row_comes_back_in_a_snapshot_that_repeated_it_and_has_gone(project):
    model = """
        facts:
          s: {source: s, grain: [id], replace_by: snapshot, filter: %s, columns: {id: integer, n: integer}}
    """
    project.model(model % "n > 0")
    for day, n in ((1, 1), (2, 2)):
        project.deliver(f"s/2024-01-0{day}.csv", f"id,n\n1,0\n2,{n}\n")
    project.run("load")
    (project.folder / "landing/s/2024-01-02.csv").unlink()
    project.model(model % "null")
    project.run("load")
    assert project.rows("SELECT id, n FROM fact_s ORDER BY id") == [(1, 0), (2, 2)]


RULES = """
    sources: {s: {%s}}
    facts: {s: {source: s, grain: [id], columns: {id: integer, n: {type: double, %s}}}}
"""


@pytest.mark.parametrize(
    ("before", "after", "cell", "values", "named"),
    [
        (("decimal: '.'", ""), ("decimal: ','", ""), "1.234", (1.234, 1234), "`decimal`"),
        (("nulls: ['0']", ""), ("", ""), "0", (None, 0), "`nulls`"),
        (("", "nulls: ['0']"), ("", "nulls: ['9']"), "0", (None, 0), "`nulls` of n"),
        (("", "default: 1"), ("", "default: 2"), "", (1, 2), "`default` of n"),
    ],
)
def test_a_rule_that_is_taken_back_needs_the_files_or_consent(project, before, after, cell, values, named):
    project.model(RULES % before)
    for id in (1, 2):
        project.deliver(f"s/2024-01-0{id}.csv", f"id;n\n{id};{cell}\n")
    project.run("load")
    (project.folder / "landing/s/2024-01-01.csv").unlink()
    project.model(RULES % after)
    assert f"for 1 row, what the {named} needs" in project.run("load", 2)
    assert project.rows("SELECT n FROM fact_s") == [values[:1]] * 2
    project.run("migrate --forward-only")
    assert project.rows("SELECT n FROM fact_s ORDER BY id") == [values[:1], values[1:]]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ('type: "decimal(8,2)", round: true', [1.3, 1.5, 1.25]),
        ("type: double", [1.3, 1.5, 1.25]),
        ('type: "decimal(8,1)"', [1.3, 1.5]),
    ],
)
def test_a_rounded_value_needs_its_file_or_consent(project, column, values):
    model = "facts: {s: {source: s, grain: [id], columns: {id: integer, n: {%s}}}}"
    project.deliver("s/2024-01-01.csv", "id,n\n1,1.25\n2,1.5\n")
    project.deliver("s/2024-01-02.csv", "id,n\n3,1.25\n")
    for digits in (6, 8):
        project.model(model % f'type: "decimal({digits},1)", round: true')
        project.run("load")
        (project.folder / "landing/s/2024-01-01.csv").unlink(missing_ok=True)
    project.model(model % column)
    assert "for 1 row, what the `round` of n needs" in project.run("load", 2)
    project.run("migrate --forward-only")
    assert [float(n) for (n,) in project.rows("SELECT n FROM fact_s ORDER BY id")] == values


def test_a_header_in_another_order_needs_the_files(project):
    project.model(RULES % ("header: [id, n]", ""))
    project.deliver("s/2024-01-01.csv", "1,2\n")
    project.run("load")
    (project.folder / "landing/s/2024-01-01.csv").unlink()
    project.model(RULES % ("header: [id, n, note]", ""))
    project.run("load")
    project.model(RULES % ("header: [n, id, note]", ""))
    assert "for 1 row, what the `header` needs" in project.run("load", 2)


def test_a_rule_that_is_added_needs_no_files(project):
    project.model(RULES % ("nulls: [NA]", ""))
    project.deliver("s/2024-01-01.csv", "id,n\n1,\n2,NA\n3,2.5\n")
    project.run("load")
    (project.folder / "landing/s/2024-01-01.csv").unlink()
    project.model(RULES % ("nulls: [NA, '?'], decimal: '.', encoding: cp1252", "default: 1"))
    project.run("load")
    assert project.rows("SELECT n FROM fact_s ORDER BY id") == [(1,), (1,), (2.5,)]


def test_a_deletion_is_still_known_as_sent_before_once_its_value_fits(project):
    model = """
        facts:
          s: {source: s, grain: [id], deleted: void, columns: {id: integer, void: boolean, n: %s}}
    """
    project.model(model % "integer")
    project.deliver("s/2024-01-01.csv", first := "id,void,n\n1,true,2.5\n2,,1\n")
    project.deliver("s/2024-01-02.csv", "id,void,n\n1,,7\n")
    project.run("load")
    project.model(model % "double")
    project.run("load")
    project.deliver("s/2024-01-01.csv", first + "3,,1\n")
    project.run("load")
    assert project.rows("SELECT id, n FROM fact_s ORDER BY id") == [(1, 7), (2, 1), (3, 1)]
