"""What a fact's lines take from their header can have limits and learned bounds like the rest."""

from tests.quality.measure import measure


def test_a_limit_may_name_an_inherited_reference(project):
    project.model("""
        dimensions:
          store: {source: stores, key: [store_id], columns: {store_id: text}}
        facts:
          orders:
            source: orders
            grain: [order_id]
            event_at: at
            columns: {order_id: integer, at: date}
            references: {store: {key: [store_id], when_missing: unknown}}
          lines:
            source: lines
            grain: [order_id, line]
            columns: {line: integer}
            parent: {fact: orders, key: order_id, when_missing: queue}
            checks: {unknown_members: {references: {store: 100%}}}
    """)
    project.deliver("orders/a.csv", "order_id,at,store_id\n1,2024-03-01,S1")
    project.deliver("lines/a.csv", "order_id,line\n1,1")
    project.run("load")
    assert not measure(project, "orders", "unknown_store").passed
    assert measure(project, "lines", "unknown_store").passed


def test_an_inherited_column_takes_its_bounds_from_the_profile(project):
    project.model("""
        facts:
          lines:
            source: lines
            grain: [order_id, line]
            event_at: at
            profile: example.csv
            columns: {order_id: integer, line: integer, at: date, freight: {type: integer, bounds: profile}}
            parent: {source: orders, key: order_id, inherit: [at, freight], when_missing: queue}
    """)
    (project.folder / "example.csv").write_text("freight\n1\n10\n")
    project.deliver("orders/a.csv", "order_id,at,freight\n1,2024-03-01,5\n2,2024-03-01,50")
    project.run("load")
    flagged = "SELECT order_id FROM fact_lines_header JOIN dim_audit USING (audit_key) WHERE is_out_of_bounds"
    assert project.rows(flagged) == [(2,)]
