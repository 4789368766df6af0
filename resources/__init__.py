"""This deployment's Dagster resources, by the environment that LATEETL_ENV names. The default is local."""

import os
from pathlib import Path

import dagster as dg

from lateetl_assets.orchestration.resources import (
    DuckDBWarehouseResource,
    TrinoWarehouseResource,
    WarehouseResource,
)

# Each star's model, landing folder and DuckDB file are under here, where `make demo` leaves them.
DATA = Path(os.environ.get("LATEETL_DATA") or Path(__file__).parent.parent / ".demo")


def local(star: str) -> WarehouseResource:
    return DuckDBWarehouseResource(database=str(DATA / star / "warehouse.duckdb"))


def production(star: str) -> WarehouseResource:
    """The password is read from TRINO_PASSWORD."""
    return TrinoWarehouseResource(
        host=dg.EnvVar("TRINO_HOST"),
        catalog=dg.EnvVar("TRINO_CATALOG"),
        schema_name=star,
        staging_catalog=dg.EnvVar("TRINO_STAGING_CATALOG"),
        staging_location=dg.EnvVar("TRINO_STAGING_LOCATION"),
        auth="password",
    )


def resources_for(star: str) -> dict[str, WarehouseResource]:
    environments, name = {"local": local, "production": production}, os.environ.get("LATEETL_ENV", "local")
    if name not in environments:
        raise ValueError(f"LATEETL_ENV is {name!r}. Valid: {', '.join(environments)}")
    return {"warehouse": environments[name](star)}
