"""A connection to Trino that speaks SQL text, and fails with messages that name the cause."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlglot import exp

from lateetl_assets.errors import UsageError, WarehouseError
from lateetl_assets.model.warehouse import TrinoWarehouse
from lateetl_assets.warehouse.engine import Row

try:
    import trino.auth
    import trino.client
    import trino.dbapi
    from trino import exceptions
except ImportError as error:
    raise UsageError("a warehouse on Trino needs the extra `trino`: install lateetl[trino]") from error

log = logging.getLogger(__name__)

_CLOCK_TRUSTED_FOR = 60
_ROWS_PER_BATCH = 50_000


class TrinoError(WarehouseError):
    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        # Trino's own name for it, such as TABLE_NOT_FOUND.
        self.code = code


class Client:
    """Its queries carry `source`, by which another client can find and end them."""

    def __init__(self, settings: TrinoWarehouse, folder: Path, source: str) -> None:
        self.settings, self.source = settings, source
        # A token, a ticket or a certificate names its user. Naming another would be impersonation.
        default = "lateetl" if settings.auth in ("none", "password") else None
        self._given_user = settings.user or os.environ.get("TRINO_USER") or default
        self._address = f"{settings.host}:{settings.port or (443 if settings.tls else 8080)}"
        self._clock_offset: float | None = None
        self._clock_read_at = 0.0
        self._connection = trino.dbapi.Connection(
            f"{'https' if settings.tls else 'http'}://{self._address}",
            user=self._given_user,
            source=source,
            catalog=settings.catalog,
            schema=settings.schema_name,
            auth=_authentication(settings, self._given_user or ""),
            http_session=_http_session(settings, folder),
            timezone="UTC",
            session_properties={
                f"{settings.staging.catalog}.timestamp_precision": "MICROSECONDS",
                # They would double the cost of a small write. `lateetl maintain` collects them.
                f"{settings.catalog}.collect_extended_statistics_on_write": "false",
            },
        )

    @cached_property
    def user(self) -> str:
        return self._given_user or str(self.rows("SELECT current_user")[0][0])

    def rows(self, statement: str) -> list[Row]:
        return self._execute(statement)[1]

    def batches(self, query: str) -> Iterator[list[Row]]:
        """For a result that memory may not hold."""
        with self._running(query) as cursor:
            while rows := cursor.fetchmany(_ROWS_PER_BATCH):
                yield rows

    def types(self, query: str) -> dict[str, str]:
        described, _ = self._execute(f"SELECT * FROM ({query}) LIMIT 0")
        return {column.name: column.type_code.upper() for column in described}

    def clock(self) -> float:
        """The cluster's time in seconds, since hosts' own clocks may disagree."""
        if self._clock_offset is None or abs(time.time() - self._clock_read_at) > _CLOCK_TRUSTED_FOR:
            self._clock_read_at = time.time()
            [(now,)] = self.rows("SELECT to_unixtime(current_timestamp)")
            self._clock_offset = now - self._clock_read_at
        return time.time() + self._clock_offset

    def name(self, table: str, catalog: str | None = None) -> str:
        """A table's whole name, quoted."""
        return f"{self.schema(catalog)}.{quoted(table)}"

    def schema(self, catalog: str | None = None) -> str:
        return f"{quoted(catalog or self.settings.catalog)}.{quoted(self.settings.schema_name)}"

    def listing(self, catalog: str | None = None) -> dict[str, str]:
        """Whether each name in the schema is a TABLE or a VIEW."""
        found = self.rows(f"SELECT table_name, table_type FROM {self.information('tables', catalog)}")
        return {name: kind.removeprefix("BASE ") for name, kind in found}

    def information(self, about: str, catalog: str | None = None) -> str:
        own = f"table_schema = {literal(self.settings.schema_name)}"
        return f"{quoted(catalog or self.settings.catalog)}.information_schema.{about} WHERE {own}"

    def close(self) -> None:
        self._connection.close()  # type: ignore[no-untyped-call]

    def _execute(self, statement: str) -> tuple[list[Any], list[Row]]:
        with self._running(statement) as cursor:
            rows = [tuple(row) for row in cursor.fetchall()]
            return cursor.description, rows

    @contextmanager
    def _running(self, statement: str) -> Iterator[Any]:
        started = time.perf_counter()
        try:
            yield self._connection.cursor().execute(statement)
        except exceptions.TrinoQueryError as error:
            message = f"{error.message} ({error.error_name} in Trino's query {error.query_id})"
            raise TrinoError(message, error.error_name) from error
        except (exceptions.Error, exceptions.HttpError, OSError) as error:
            raise TrinoError(f"Trino at {self._address}: {_explained(error)}") from error
        finally:
            log.debug("%.3f s: %s", time.perf_counter() - started, statement)


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("trino")


def literal(text: str) -> str:
    return exp.Literal.string(text).sql("trino")


def _http_session(settings: TrinoWarehouse, folder: Path) -> Any:
    session: Any = trino.client.TrinoRequest.http.Session()
    if settings.ca_bundle:
        # Set on the session alone, it would give way to REQUESTS_CA_BUNDLE.
        session.request = partial(session.request, verify=str(folder / settings.ca_bundle.expanduser()))
    return session


def _authentication(settings: TrinoWarehouse, user: str) -> trino.auth.Authentication | None:
    def secret(variable: str) -> str:
        if not (value := os.environ.get(variable)):
            raise UsageError(f"`auth: {settings.auth}` needs the environment variable {variable}")
        return value

    match settings.auth:
        case "password":
            return trino.auth.BasicAuthentication(user, secret("TRINO_PASSWORD"))
        case "jwt":
            # The HTTP library would quote a token that ends in a line break in its error.
            return trino.auth.JWTAuthentication(secret("TRINO_JWT").strip())
        case "certificate":
            return trino.auth.CertificateAuthentication(secret("TRINO_CERTIFICATE"), secret("TRINO_KEY"))
        case "kerberos":
            if not find_spec("requests_gssapi"):
                raise UsageError("`auth: kerberos` needs the client's extra: install trino[gssapi]")
            return trino.auth.GSSAPIAuthentication()
        case "oauth2":
            return _signed_in()
    return None


@cache
def _signed_in() -> trino.auth.Authentication:
    """All of a process's connections share one visit to the browser."""
    return trino.auth.OAuth2Authentication()


def _explained(error: Exception) -> str:
    advice = {
        "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted. Name its authority in `ca_bundle`",
        "SSLError": "TLS failed. If this port serves plain HTTP, write `tls: false`",
        "error 401": "it refused the credentials. Check `auth`, `user` and the secret in the environment",
        "NewConnectionError": "it does not answer. Check `host` and `port`",
    }
    return next((f"{fix} ({error})" for sign, fix in advice.items() if sign in str(error)), str(error))
