"""A shop whose second day has every kind of work in it, and a way to compare what warehouses say."""

from collections import Counter
from datetime import datetime

from lateetl_assets.audit.execution import Run
from lateetl_assets.inspection.verify import verify
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.operations import loader
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql

MODEL = """
codesets:
  channels: {codes: {w: web, s: shop}, when_missing: unknown}
dimensions:
  region:
    source: regions
    key: [region_id]
    snapshot: true
    columns:
      region_id: text
      manager: {type: text, scd: 2}
  customer:
    source: customers
    key: [customer_id]
    effective_at: changed_at
    columns:
      customer_id: text
      changed_at: date
      name: text
      tier: {type: text, scd: 2}
      band: {type: text, scd: 5}
    references:
      region: {key: [region_id], when_missing: infer}
  product:
    source: products
    key: [product_id]
    columns:
      product_id: integer
      title: text
facts:
  orders:
    source: orders
    grain: [order_id]
    event_at: ordered_at
    columns:
      order_id: integer
      ordered_at: date
      freight: decimal(8,2)
      channel: {type: text, codeset: channels}
    references:
      customer: {key: [customer_id], when_missing: infer, carry: {name: buyer}}
      gift: {dimension: product, when_missing: infer, group: [{key: [gifts], split: ";"}]}
  lines:
    source: lines
    grain: [order_id, line]
    parent: {fact: orders, key: [order_id], inherit: [customer, freight], when_missing: queue}
    columns:
      order_id: integer
      line: integer
      amount: integer
      freight: {type: "decimal(8,2)", allocate: {by: amount}}
    references:
      product: {key: [product_id], when_missing: queue, max_wait: 1d, then: unknown}
"""
CUSTOMERS = "customer_id,changed_at,name,tier,band,region_id,city\n"
ORDERS = "order_id,ordered_at,freight,channel,customer_id,buyer,gifts,referrer_id,weight\n"
LINES = "order_id,line,amount,product_id\n"
FIRST_DAY = {
    "regions/2024-01-01.csv": "region_id,manager,office\nN,Ann,Oslo\nS,Bob,Rome\nE,Cy,Kyiv\n",
    "regions/2024-03-01.csv": "region_id,manager,office\nN,Ann,Bergen\nS,Dan,Rome\nE,Cy,Kyiv\n",
    "customers/1.csv": CUSTOMERS
    + "C1,2024-01-01,Quintessa,gold,young,N,Leeds\nC1,2024-02-15,Quintessa,silver,old,N,York\n"
    + "C2,2024-01-01,Bo,gold,young,S,Hull\n",
    "products/1.csv": "product_id,title\n1,Pen\n2,Ink\n",
    "orders/1.csv": ORDERS
    + "1,2024-01-10,3.00,w,C1,Quintessa,1;2,C2,5\n2,2024-02-20,1.00,s,C1,Quintessa,,C9,6\n"
    + "3,2024-02-01,2.00,x,C3,Cleo,7,,7\n",
    "lines/1.csv": LINES + "1,1,10,1\n1,2,20,2\n2,1,5,3\n3,1,7,9\n4,1,8,1\n",
}
# A late version, a correction that retires one, a snapshot between two others, members that were inferred
# or waited for, a wait that runs out, a mended file, corrections, duplicates and rejects.
SECOND_DAY = {
    "regions/2024-02-01.csv": "region_id,manager,office\nN,Eve,Oslo\nS,Bob,Rome\n",
    "customers/2.csv": CUSTOMERS
    + "C1,2024-01-05,Quintessa,bronze,young,W,Leeds\nC1,2024-02-15,Quintessa,bronze,middle,N,York\n"
    + "C3,2024-01-01,Cleo,gold,old,E,Bath\nC1,never,Quintessa,gold,old,N,York\n",
    "products/2.csv": "product_id,title\n3,Pad\n7,Pin\n",
    "orders/2.csv": ORDERS
    + "4,2024-03-01,4.00,w,C4,Dee,8;1,C1,8\n1,2024-01-10,6.00,w,C1,Quintessa,1;2,C2,5\n"
    + "3,2024-02-01,2.00,x,C3,Cleo,7,,9\n5,2024-03-02,much,w,C1,Quintessa,,,1\n",
    "lines/1.csv": LINES + "1,1,10,1\n1,2,30,2\n2,1,5,3\n3,1,7,9\n4,1,8,1\n4,2,many,1\n",
}
DAYS = (datetime(2024, 4, 1), datetime(2024, 4, 3))

_BOOKKEEPING = ("audit_key", "datafeed_key", "received_at", "reason")


def deliver(project, files):
    for path, content in files.items():
        project.deliver(path, content)


def load(project, day=1, tables=None):
    return loader.load(project.star, tables=tables, run=Run(now=DAYS[day]))


def open_shop(project, model=MODEL, *, days=2, without=()):
    project.model(model)
    for day, files in enumerate((FIRST_DAY, SECOND_DAY)[:days]):
        deliver(project, {path: content for path, content in files.items() if (day, path) not in without})
        assert (result := load(project, day)).ok, result


def contents(project, *, is_verified=True):
    """Every public row, with what its surrogate keys stand for in their place. `verify` must pass."""
    with open_warehouse(project.star, read_only=True) as warehouse:
        findings = verify(warehouse).findings if is_verified else ()
        assert not findings, [f"{each.table}: {each}" for each in findings]
        reader, found = _Reader(warehouse), {}
        for name, table in applied_star(warehouse).tables.items():
            found[f"totals of {name}"] = Counter(warehouse.state.of(name).totals)
            others = () if isinstance(table, DimensionTable) else (f"fact_{name}_history", f"queue_{name}")
            for view in (table.table, f"rejects_{name}", *others):
                found[view] = sorted(reader.rows(view, table).values(), key=repr)
            for bridge in getattr(table, "hierarchies", ()):
                found[bridge] = sorted(reader.paths(bridge, table), key=repr)
        return found


class _Reader:
    def __init__(self, warehouse):
        self.engine, self.columns, self.members = warehouse.engine, warehouse.engine.columns(), {}

    def fetch(self, view):
        rows = self.engine.rows(sql("SELECT * FROM $view", view=view))
        return [dict(zip(self.columns[view], row, strict=True)) for row in rows]

    def rows(self, view, table):
        meanings = self._meanings(table)
        own_key = table.surrogate_key if isinstance(table, DimensionTable) and view == table.table else None
        found = {
            row.get(own_key, number): {
                name: meanings[name][value] if name in meanings else value
                for name, value in row.items()
                if name != own_key and not name.endswith(_BOOKKEEPING)
            }
            for number, row in enumerate(self.fetch(view))
        }
        self.members[view] = found
        return found

    def paths(self, bridge, dimension):
        members = self.members[dimension.table]
        return [
            {
                **members[row[dimension.surrogate_key]],
                "ancestor": members[row["ancestor_key"]],
                "depth": row["depth"],
            }
            for row in self.fetch(bridge)
        ]

    def _members(self, dimension, user):
        if dimension is not user:
            return self.members[dimension.table]
        names = [*dimension.declared.key, "valid_from", "is_inferred"]
        return {
            row[dimension.surrogate_key]: min(row[dimension.surrogate_key], 0)
            or [row[name] for name in names]
            for row in self.fetch(dimension.table)
        }

    def _meanings(self, table):
        meanings = {link.surrogate_key: self._members(link.target, table) for link in table.links}
        profiled = [table] if isinstance(table, DimensionTable) else table.profiled
        for each in profiled:
            dimension = getattr(each, "target", each)
            if dimension.has_profiles:
                profiles = self.fetch(dimension.profiles)
                meanings[each.profile_key] = {row.pop(dimension.profile_key): row for row in profiles}
        for link in () if isinstance(table, DimensionTable) else table.groups:
            groups = meanings[link.surrogate_key] = {-1: "none"}
            for row in sorted(
                self.fetch(link.target.bridge), key=lambda row: (row["rank"] or 0, row["weight"])
            ):
                member = self.members[link.target.table][row.pop(link.target.surrogate_key)]
                groups.setdefault(row.pop(link.target.group_key), []).append((member, row))
        return meanings
