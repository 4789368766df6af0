"""TLS and authentication, against the coordinator's HTTPS port."""

import base64
import hmac
import json
import socket
from contextlib import closing

import pytest

from lateetl_assets.errors import LateEtlError
from lateetl_assets.warehouse.trino.client import Client

pytestmark = pytest.mark.trino


@pytest.fixture
def who_am_i(cluster, on_trino, warehouse):
    def ask(**changes):
        secure = {"tls": True, "port": cluster.ports["tls"], "user": "etl"}
        on_trino.settings = warehouse(**secure | {"ca_bundle": str(cluster.path("authority.pem"))} | changes)
        on_trino.model("")
        with closing(Client(on_trino.star.model.warehouse, on_trino.folder, "tests")) as client:
            assert client.rows("SELECT current_user") == [(client.user,)]
            return [(client.user,)]

    return ask


def test_a_password_comes_from_the_environment(who_am_i, cluster, monkeypatch):
    monkeypatch.setenv("TRINO_PASSWORD", cluster.secret)
    assert who_am_i(auth="password") == [("etl",)]


def test_a_token_comes_from_the_environment(who_am_i, cluster, monkeypatch):
    def encoded(content):
        return base64.urlsafe_b64encode(content).rstrip(b"=")

    claims = b".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "HS256"}, {"sub": "etl"}))
    signature = hmac.digest(base64.b64decode(cluster.secret), claims, "sha256")
    monkeypatch.setenv("TRINO_JWT", f"{claims.decode()}.{encoded(signature).decode()}\n")
    assert who_am_i(auth="jwt") == who_am_i(auth="jwt", user=None) == [("etl",)]


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"auth": "password"}, "refused the credentials"),
        ({"auth": "jwt"}, "needs the environment variable TRINO_JWT"),
        ({"ca_bundle": None}, "certificate is not trusted"),
    ],
)
def test_a_refusal_names_the_cause_and_no_secret(who_am_i, monkeypatch, changes, advice):
    monkeypatch.setenv("TRINO_PASSWORD", "mistyped")
    monkeypatch.delenv("TRINO_JWT", raising=False)
    with pytest.raises(LateEtlError, match=advice) as refusal:
        who_am_i(**changes)
    assert "mistyped" not in str(refusal.value)


def test_a_wrong_port_is_explained(who_am_i, cluster):
    with pytest.raises(LateEtlError, match="write `tls: false`"):
        who_am_i(port=cluster.ports["coordinator"])
    with socket.socket() as unanswered, pytest.raises(LateEtlError, match="does not answer"):
        unanswered.bind(("127.0.0.1", 0))
        who_am_i(port=unanswered.getsockname()[1])


def test_a_wrong_catalog_is_named(on_trino, warehouse):
    on_trino.settings = warehouse(catalog="laek")
    on_trino.model("")
    assert "laek" in on_trino.run("load", exit_code=1)


def test_a_mistyped_bucket_is_not_created(store, on_trino, warehouse):
    on_trino.settings = warehouse(staging={"catalog": "hive", "location": "s3://laek/staging"})
    on_trino.model("dimensions: {c: {source: c, key: [id], columns: {id: text}}}")
    on_trino.deliver("c/1.csv", "id\na\n")
    assert "rows could not be staged in s3://laek/staging" in on_trino.run("load", exit_code=1)
    assert store.files.ls("") == ["lake"]
