"""Writes change events as Debezium's JSON converter does."""

import json
from base64 import b64encode
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

UNAVAILABLE = "__debezium_unavailable_value"
EPOCH = datetime(1970, 1, 1)

INTEGER, TEXT = {"type": "int64"}, {"type": "string"}
DATE = {"type": "int32", "name": "io.debezium.time.Date"}
MICROSECONDS = {"type": "int64", "name": "io.debezium.time.MicroTimestamp"}


def decimal(scale, precision=12):
    parameters = {"scale": str(scale), "connect.decimal.precision": str(precision)}
    return {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": parameters}


def in_base64(number, scale):
    numerator, denominator = Decimal(number).as_integer_ratio()
    whole = numerator * 10 ** max(scale, 0) // (denominator * 10 ** max(-scale, 0))
    return b64encode(whole.to_bytes((whole + (whole < 0)).bit_length() // 8 + 1, signed=True)).decode()


@dataclass(frozen=True)
class Topic:
    """With no `schema`, a decimal is written as `decimal.handling.mode=string` has it."""

    table: str = "things"
    schema: dict | None = None
    is_mysql: bool = False

    def line(self, op, row, position, at=datetime(2024, 3, 1), **origin):
        """A deletion is followed by its tombstone."""
        cells = row and {name: self._cell(name, value) for name, value in row.items()}
        source = {"table": self.table, "ts_ms": (at - EPOCH) // timedelta(milliseconds=1)}
        event = {
            "before": cells if op == "d" else None,
            "after": None if op == "d" else cells,
            "source": source | self._place(position) | origin,
            "op": op,
        }
        if self.schema:
            fields = [each | {"field": name} for name, each in self.schema.items()]
            sides = [{"type": "struct", "fields": fields, "field": side} for side in ("before", "after")]
            event = {"schema": {"type": "struct", "fields": sides}, "payload": event}
        return json.dumps(event) + "\n" + "null\n" * (op == "d")

    def _place(self, position):
        """A binlog's number may outgrow its six digits."""
        if not self.is_mysql:
            return {"lsn": position}
        file = f"bin.{999_998 + position // 400:06}"
        return {"file": file, "pos": position % 400 // 4 * 37, "row": position % 4 * 5}

    def _cell(self, name, value):
        if isinstance(value, datetime):
            return (value - EPOCH) // timedelta(microseconds=1)
        if isinstance(value, date):
            return (value - EPOCH.date()).days
        if isinstance(value, Decimal):
            return (
                in_base64(value, int(self.schema[name]["parameters"]["scale"])) if self.schema else str(value)
            )
        return value
