"""Reads the warehouse's public tables, with each surrogate key replaced by what it leads to."""

from datetime import date, datetime, time

from tests.proof.reference.fact import Fact
from tests.proof.reference.history import of_type
from tests.proof.reference.inbox import grouped
from tests.proof.reference.lookups import Group


class Observed:
    def __init__(self, connection, reference):
        self.connection, self.reference = connection, reference
        self._indexes = {}

    def read(self, table):
        cursor = self.connection.execute(f'SELECT * FROM "{table}"')
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, map(_plain, row), strict=True)) for row in cursor.fetchall()]

    def keyed(self, table, key):
        if table not in self._indexes:
            rows = self.read(table)
            self._indexes[table] = {row[key]: row for row in rows}
            assert len(self._indexes[table]) == len(rows), f"{table} has a key twice"
        return self._indexes[table]

    def rows(self, view):
        kind, name = view.split("_", 1)
        if kind == "dim":
            versions = self.keyed(view, f"{name}_key").values()
            return [
                self._version(name, row)
                for row in versions
                if row[f"{name}_key"] > 0 and not _is_retired(row)
            ]
        if kind == "bridge":
            dimension = name.split("_")[0]
            versions = self.keyed(f"dim_{dimension}", f"{dimension}_key")
            paths = [(row[f"{dimension}_key"], row) for row in self.read(view)]
            return [
                self._path(dimension, key, row)
                for key, row in paths
                if key > 0 and not _is_retired(versions[key])
            ]
        if kind == "fact":
            return [self._fact(name, row) for row in self.read(view)]
        if kind == "superseded":
            history = self.read(f"fact_{name}_history")
            return [self._fact(name, row) for row in history if row["data_state"] == "superseded"]
        return self.read(view)

    def follow_every_key(self):
        """Facts that are behind their dimensions must still find a row for each key."""
        for name, table in self.reference.tables.items():
            if isinstance(table, Fact):
                self.rows(f"fact_{name}")

    def _version(self, name, row):
        dimension = self.reference.tables[name]
        row = row | {"member": dimension.key_of(row)}
        if of_type(dimension.declared, 5):
            row["profile"] = self._profile(name, row[f"{name}_profile_key"])
        for role, reference in dimension.references.items():
            row[role] = self._pointer(reference["dimension"], row[f"{role}_key"])
        return row

    def _path(self, name, key, row):
        member, valid_from, _ = self._pointer(name, key)
        return row | {
            "member": member,
            "valid_from": valid_from,
            "ancestor": self._pointer(name, row["ancestor_key"]),
        }

    def _fact(self, name, row):
        audit = self.keyed("dim_audit", "audit_key")[row["audit_key"]]
        row |= {name: audit[name] for name in ("has_unknown_member", "has_inferred_member")}
        row["path"] = self.keyed("dim_datafeed", "datafeed_key")[row["datafeed_key"]]["path"]
        for role, reference in self.reference.tables[name].references.items():
            dimension = reference["dimension"]
            if "group" in reference:
                row[role] = self._group(dimension, row[f"{role}_group_key"])
            else:
                row[role] = self._pointer(dimension, row[f"{role}_key"])
            if f"{role}_profile_key" in row:
                row[f"{role}_profile"] = self._profile(dimension, row[f"{role}_profile_key"])
        if key := row.get("metadata_key"):
            mapping = self.keyed("dim_metadata", "metadata_key")[key]
            row["metadata"] = key if key < 0 else (mapping["name"].lower(), mapping["measurement"])
        return row

    def _pointer(self, name, key):
        version = self.keyed(f"dim_{name}", f"{name}_key").get(key)
        assert version, f"dim_{name} has no key {key}"
        if key < 0:
            return key
        return (self.reference.tables[name].key_of(version), version["valid_from"], version["valid_to"])

    def _profile(self, name, key):
        profile = self.keyed(f"dim_{name}_profile", f"{name}_profile_key")[key]
        columns = of_type(self.reference.tables[name].declared, 4, 5)
        return key if key < 0 else {column: profile[column] for column in columns}

    def _group(self, name, key):
        bridge = f"bridge_{name}"
        if bridge not in self._indexes:
            self._indexes[bridge] = grouped(self.read(bridge), lambda row: row[f"{name}_group_key"])
        entries = self._indexes[bridge][key]
        return Group(
            [(self._pointer(name, e[f"{name}_key"]), e["role"], e["rank"], e["weight"]) for e in entries]
        )


def _is_retired(version):
    return version["valid_from"] == version["valid_to"]


def _plain(value):
    return datetime.combine(value, time()) if type(value) is date else value
