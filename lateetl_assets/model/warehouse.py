"""Where the star is kept: a DuckDB file, or a schema of an Iceberg catalog on Trino."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from lateetl_assets.model.address import Place, usable
from lateetl_assets.model.base import Declaration, Duration, Mistake

# Secrets never stand in the model, which is committed and shown in Dagster.
SECRET_VARIABLES = {"password": "TRINO_PASSWORD", "jwt": "TRINO_JWT", "token": "TRINO_JWT"}


def _host(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name):
        # The value is not repeated, because an address may hold a password.
        raise ValueError("give the host's name alone, as in trino.example.com. `port` and `tls` are keys")
    return name


def _sql_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
        raise ValueError(f"{name!r} is not the name of one catalog or schema. Use letters, digits, _ and -")
    return name.lower()


SqlName = Annotated[str, AfterValidator(_sql_name)]


class StagingArea(Declaration):
    """Where typed rows wait, as Parquet, for the workers to read them through a Hive catalog."""

    catalog: SqlName
    # A folder, or an object store's address, that is the same place for the loader and for every worker.
    location: Place = Field(min_length=1)


class TrinoWarehouse(Declaration):
    host: Annotated[str, AfterValidator(_host)]
    # 443 with TLS, and 8080 without.
    port: int | None = Field(default=None, ge=1, le=65535)
    catalog: SqlName
    schema_name: SqlName = Field(alias="schema")
    staging: StagingArea
    # Else the variable TRINO_USER, else lateetl.
    user: str | None = None
    tls: bool = True
    # The authorities to trust, as a PEM file, if not the public ones.
    ca_bundle: Path | None = None
    auth: Literal["none", "password", "jwt", "certificate", "kerberos", "oauth2"] = "none"
    # How long a load that has fallen silent keeps the lock.
    lease: Duration = timedelta(seconds=30)

    @model_validator(mode="before")
    @classmethod
    def _without_secrets(cls, given: Any) -> Any:
        for key, variable in SECRET_VARIABLES.items():
            if isinstance(given, dict) and key in given:
                auth = "password" if key == "password" else "jwt"
                raise Mistake(f"a secret does not belong here. Write `auth: {auth}`, and set {variable}", key)
        return given

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self.tls and self.auth != "none":
            raise Mistake("credentials are only sent over TLS. Remove `tls: false`", "auth")
        if not self.tls and self.ca_bundle:
            raise Mistake("it has no use with `tls: false`", "ca_bundle")
        if self.staging.catalog == self.catalog:
            raise Mistake("it must be a Hive catalog, and so not the warehouse's own", "staging", "catalog")
        if self.lease < timedelta(seconds=5):
            raise Mistake("it must be 5s or more, or a busy load would pass for a dead one", "lease")
        return self

    def __str__(self) -> str:
        return f"{self.catalog}.{self.schema_name} on {self.host}"


def _file_or_cluster(given: object, _: ValidatorFunctionWrapHandler) -> Path | TrinoWarehouse:
    """Choose by shape, so that a mistake is not reported once for each kind of warehouse."""
    if isinstance(given, dict | TrinoWarehouse):
        return TrinoWarehouse.model_validate(given)
    if not isinstance(given, str | Path) or not str(given).strip() or "://" in str(given):
        raise ValueError("give a DuckDB file's path, or for Trino the keys host, catalog, schema and staging")
    return usable(Path(given))


Warehouse = Annotated[Path | TrinoWarehouse, WrapValidator(_file_or_cluster)]
