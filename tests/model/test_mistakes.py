"""A mistake in the model is reported with its line, the wrong value and the valid ones."""

from datetime import timedelta
from decimal import Decimal

import pytest

from lateetl_assets.errors import ModelError

MODEL = """\
timezone: UTC
dimensions:
  customer:
    source: customers
    key: [customer_id]
    effective_at: changed_at
    columns:
      customer_id: text
      changed_at: timestamp
      tier: {type: text, scd: 2}
facts:
  sales:
    source: sales
    grain: [sale_id]
    event_at: sold_at
    columns:
      sale_id: integer
      sold_at: timestamp
      amount: {type: "decimal(12,2)"}
    references:
      customer: {key: [customer_id], when_missing: infer}
"""
AMOUNT = '{type: "decimal(12,2)"}'


@pytest.mark.parametrize(
    ("right", "wrong", "line", "fragments"),
    [
        ("timezone: UTC", "timezone: Mars/Base", 1, ["'Mars/Base'", "Europe/Paris"]),
        ("timezone: UTC", "calendar: {fiscal_year_starts: 13}", 1, ["12"]),
        ("timezone: UTC", "calendar: {source: days}", 1, ["go together"]),
        ("timezone: UTC", "calendar: {source: days, key: d, columns: {Year: text}}", 1, ["'Year' is taken"]),
        ("timezone: UTC", "calendar: {source: s, key: d, columns: {d: text, x: text}}", 1, ["'d' is text"]),
        ("timezone: UTC", "timzone: UTC", 1, ["'timzone'", "Did you mean timezone?"]),
        ("timezone: UTC", "sources: {sale: {}}", 1, ["'sale'", "Did you mean sales?"]),
        ("timezone: UTC", "sources: {sales: {nuls: x}}", 1, ["'nuls'", "Did you mean nulls?"]),
        ("timezone: UTC", "timezone: !!python/object/apply:os.getcwd []", 1, ["constructor"]),
        ("key: [customer_id]\n", "key: [id]\n", 5, ["'id'", "customer_id, changed_at, tier"]),
        ("effective_at: changed_at", "effective_at: tier", 6, ["'tier' is text", "timestamp, date"]),
        ("scd: 2", "scd: 7", 10, ["7", "0, 1, 2, 3, 4, 5 or 6"]),
        ("scd: 2", "sdc: 2", 10, ["'sdc'", "scd"]),
        ("tier: {", "valid_from: {", 10, ["'valid_from'", "from: valid_from"]),
        ("tier: {", "changed_at: {", 10, ["'changed_at' is given twice"]),
        ("  sales:\n", "  sales; drop:\n", 12, ["'sales; drop'", "letters, digits"]),
        ("grain: [sale_id]", "grain: [sale]", 14, ["'sale'", "Did you mean sale_id?"]),
        ("event_at: sold_at", "event: sold_at", 15, ["'event'", "Did you mean event_at?"]),
        ("sale_id: integer", "sale_id: int", 17, ["'int'", "text, integer, double"]),
        (AMOUNT, "{type: decimal(12,2)}", 19, ["YAML split", "quote it"]),
        (AMOUNT, '{type: "decimal(12,2)", default: 1.005}', 19, ["'1.005'", "decimal(12,2)"]),
        (AMOUNT, "{type: integer, bounds: [9, 1]}", 19, ["lower bound 9"]),
        (AMOUNT, "{type: text, codeset: x}", 19, ["'x' is not a declared codeset"]),
        ("amount: {", "Date_Key: {", 19, ["'Date_Key'", "from: Date_Key"]),
        ("amount: {", "customer_id: {", 21, ["'customer_id' is decimal(12,2)", "is text"]),
        ("  customer: {key", "  custmer: {key", 21, ["'custmer'", "Did you mean customer?"]),
        ("{key: [customer_id]", "{key: [a, b]", 21, ["2 columns", "[customer_id]"]),
        (", when_missing: infer", "", 21, ["when_missing is required", "infer or queue"]),
        ("infer", "wait", 21, ["'wait'", "'infer', 'unknown', 'queue' or 'discard'"]),
        ("infer", "queue, max_wait: 2d", 21, ["max_wait and then go together"]),
        ("infer", "queue, max_wait: soon, then: infer", 21, ["'soon'", "7d"]),
    ],
)
def test_a_mistake_is_placed_and_explained(project, right, wrong, line, fragments):
    project.model(MODEL.replace(right, wrong))
    with pytest.raises(ModelError) as raised:
        project.star  # noqa: B018
    [message] = str(raised.value).splitlines()
    assert [part for part in [f"lateetl.yaml, line {line}: ", *fragments] if part not in message] == [], (
        message
    )


def test_values_are_typed_by_the_model_and_not_by_yaml(project):
    model = MODEL.replace(AMOUNT, '{type: "decimal(12,2)", default: 0.10, nulls: [NULL, null, no]}')
    model = model.replace("infer", "queue, max_wait: 1h30m, then: infer")
    project.model(model + "codesets:\n  countries: {codes: {NO: Norway, 010: ten}, when_missing: queue}\n")
    model = project.star.model
    sales = model.facts["sales"]
    assert model.codesets["countries"].codes == {"NO": "Norway", "010": "ten"}
    assert sales.columns["amount"].default == Decimal("0.10")
    assert sales.columns["amount"].nulls == ("NULL", "null", "no")
    assert sales.references["customer"].max_wait == timedelta(minutes=90)


def test_dimensions_cannot_refer_to_each_other(project):
    project.model("""
        dimensions:
          a: {source: a, key: [a], columns: {a: text}, references: {b: {key: [b], when_missing: infer}}}
          b: {source: b, key: [b], columns: {b: text}, references: {a: {key: [a], when_missing: infer}}}
    """)
    assert "refer to each other" in project.run("load", exit_code=2)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (
            "".join(f"x{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "line 7: the model has over",
        ),
        ("".join(f"x{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(3000)), "line 51: the model is nested"),
        ("timezone: " + "[" * 3000 + "]" * 3000, "line 2: the model is nested"),
        ("timezone: &own [*own]", "line 2: the model is nested"),
        ("timezone: !!bool perhaps", "a tag or an escape"),
    ],
    ids=["wide aliases", "deep aliases", "deep lists", "an alias of itself", "a wrong tag"],
)
def test_yaml_that_cannot_be_read_ends_with_its_cause(project, model, cause):
    project.model("x0: &a0 a\n" + model)
    assert cause in project.run("load", exit_code=2)


def test_a_column_may_have_several_names_in_its_source(project):
    project.model(MODEL.replace("scd: 2", "from: [level, grade]"))
    assert project.star.dimensions["customer"].feeds[0].fields[2].headers == ("level", "grade")
    project.model(MODEL.replace("scd: 2", "from: []"))
    assert "line 10" in project.run("load", exit_code=2)
