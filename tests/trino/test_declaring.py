"""What can be told of a Trino warehouse with no cluster."""

import pytest

from lateetl_assets.errors import ModelError

REST = "catalog: lake, schema: star, staging: {catalog: hive, location: staging}"


@pytest.mark.parametrize(
    ("warehouse", "message"),
    [
        ("trino://etl:hunter2@host", "a DuckDB file's path, or for Trino the keys host"),
        (f"{{host: 'https://etl:hunter2@host', {REST}}}", "warehouse.host: give the host's name alone"),
        (f"{{host: h, password: hunter2, {REST}}}", "Write `auth: password`, and set TRINO_PASSWORD"),
        (f"{{host: h, tls: false, auth: jwt, {REST}}}", "credentials are only sent over TLS"),
        (f"{{host: h, prot: 8080, {REST}}}", "Did you mean port?"),
        (f"{{host: h, lease: 1s, {REST}}}", "warehouse.lease: it must be 5s or more"),
        (f"{{host: h, {REST.replace('star', 'lake.star')}}}", "not the name of one catalog or schema"),
        (f"{{host: h, {REST.replace('hive', 'lake')}}}", "it must be a Hive catalog"),
        ("{host: h, catalog: lake, schema: star}", "staging is required"),
    ],
)
def test_a_wrong_warehouse_gets_one_message_and_no_secret(project, warehouse, message):
    project.model(f"warehouse: {warehouse}")
    with pytest.raises(ModelError) as mistake:
        _ = project.star
    [line] = str(mistake.value).splitlines()
    assert message in line
    assert "hunter2" not in line
