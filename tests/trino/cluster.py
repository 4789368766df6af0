"""PostgreSQL, a Trino coordinator and two workers, on loopback.

`python -m tests.trino.cluster` keeps one up until interrupted, and prints the variable that makes
the tests use it.
"""

import hashlib
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil
import trino

from tests.trino.install import postgres_programs, trino_home

NODES = ("coordinator", "worker1", "worker2")
_CATALOG_TABLES = """
    CREATE TABLE iceberg_tables (
        catalog_name text, table_namespace text, table_name text, metadata_location text,
        previous_metadata_location text, PRIMARY KEY (catalog_name, table_namespace, table_name)
    );
    CREATE TABLE iceberg_namespace_properties (
        catalog_name text, namespace text, property_key text, property_value text,
        PRIMARY KEY (catalog_name, namespace, property_key)
    )
"""
# Set for thousands of tiny queries, each of which generates classes that run once.
_JVM = """
    -Xmx3G -XX:+UseParallelGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256M
    -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote
    -Djdk.attach.allowAttachSelf=true -Djava.net.preferIPv4Stack=true -Dfile.encoding=UTF-8
    -Duser.timezone=UTC
"""


@dataclass
class Cluster:
    """Plain values, so that another process can use a cluster that is already up."""

    folder: str
    # Of each node, of "tls" on the coordinator, of "postgres", and of "s3", which some tests serve.
    ports: dict[str, int]
    # The password of the user `etl`, and the key that signs its tokens.
    secret: str

    def path(self, *parts):
        return Path(self.folder, *parts)

    def query(self, statement):
        with closing(trino.dbapi.connect("127.0.0.1", self.ports["coordinator"], "tests")) as connection:
            return [tuple(row) for row in connection.cursor().execute(statement).fetchall()]

    def warehouse(self, schema, **changes):
        """A model's `warehouse` line."""
        settings = {
            "host": "127.0.0.1",
            "port": self.ports["coordinator"],
            "tls": False,
            "catalog": "lake",
            "schema": schema,
            "staging": {"catalog": "hive", "location": str(self.path("staging"))},
        }
        return f"warehouse: {json.dumps(settings | changes)}\n"

    def start(self, node):
        launcher = [sys.executable, trino_home() / "bin/launcher.py", "run", "--etc-dir", self.path(node)]
        with self.path(node, "log").open("a") as log:
            process = subprocess.Popen(
                launcher,
                stdout=log,
                stderr=log,
                env=os.environ | {"AWS_EC2_METADATA_DISABLED": "true"},
                start_new_session=True,
            )
        # The launcher becomes the server, so this is the server's own id.
        self.path(node, "pid").write_text(str(process.pid))

    def kill(self, node):
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int(self.path(node, "pid").read_text()), signal.SIGKILL)
            self.path(node, "pid").unlink()

    def wait_for(self, nodes, seconds=600):
        """Until exactly these nodes are active."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and all(map(self._is_running, nodes)):
            with suppress(trino.exceptions.Error, trino.exceptions.HttpError):
                active = self.query("SELECT node_id FROM system.runtime.nodes WHERE state = 'active'")
                if {node for (node,) in active} == set(nodes):
                    return
            time.sleep(2)
        logs = "\n".join(self.path(node, "log").read_text()[-2000:] for node in NODES)
        raise TimeoutError(f"the active nodes did not become {nodes}:\n{logs}")

    def _is_running(self, node):
        pid = int(self.path(node, "pid").read_text())
        return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def new_schema():
    return f"star_{secrets.token_hex(4)}"


@contextmanager
def running_cluster():
    if given := os.environ.get("LATEETL_TEST_CLUSTER"):
        yield Cluster(**json.loads(Path(given).read_text()))
        return
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="lateetl-trino-"))
        cluster = Cluster(folder, _free_ports([*NODES, "tls", "postgres", "s3"]), secrets.token_hex(32))
        stack.enter_context(postgres(cluster.ports["postgres"], cluster.secret))
        _write_shared_files(cluster)
        for node in NODES:
            _configure(cluster, node)
            stack.callback(cluster.kill, node)
            cluster.start(node)
        cluster.wait_for(NODES)
        yield cluster


def _free_ports(names):
    with ExitStack() as stack:
        return {
            name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for name in names
        }


@contextmanager
def postgres(port, password):
    programs = postgres_programs()
    # PostgreSQL refuses to run as root.
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="lateetl-postgres-") as folder:

        def run(program, *arguments):
            env = os.environ | {"PGPASSWORD": password}
            subprocess.run(
                [programs / program, *arguments],
                user=user,
                cwd=folder,
                env=env,
                check=True,
                capture_output=True,
            )

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        run("initdb", "-D", "data", "-U", "lake", "--pwfile=password", "--auth=password", "--no-sync")
        options = f"-p {port} -h 127.0.0.1 -k '' -c fsync=off"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)
        try:
            run("psql", f"postgresql://lake@127.0.0.1:{port}/postgres", "-c", _CATALOG_TABLES)
            yield run
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def _write_shared_files(cluster):
    for name in ("plugins", "lake", "hive", "staging"):
        cluster.path(name).mkdir()
    # Loading the other plugins would double the time to start.
    for plugin in ("iceberg", "hive", "password-authenticators"):
        cluster.path("plugins", plugin).symlink_to(trino_home() / "plugin" / plugin)
    salt = secrets.token_bytes(16)
    digest = hashlib.pbkdf2_hmac("sha1", cluster.secret.encode(), salt, 1000)
    cluster.path("passwords").write_text(f"etl:1000:{salt.hex()}:{digest.hex()}\n")
    cluster.path("token.key").write_text(cluster.secret)
    store = ["-alias", "trino", "-keystore", cluster.path("keys.p12"), "-storepass", cluster.secret]
    for arguments in (
        ["-genkeypair", "-keyalg", "RSA", "-dname", "CN=127.0.0.1", "-ext", "san=ip:127.0.0.1"],
        ["-exportcert", "-rfc", "-file", cluster.path("authority.pem")],
    ):
        subprocess.run(["keytool", *arguments, *store], check=True, capture_output=True)


def _configure(cluster, node):
    files = {
        "node.properties": {
            "node.environment": "test",
            "node.id": node,
            "node.data-dir": cluster.path(node, "data"),
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "plugin.dir": cluster.path("plugins"),
        },
        "config.properties": {
            "coordinator": "false",
            "http-server.http.port": cluster.ports[node],
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{cluster.ports['coordinator']}",
            "internal-communication.shared-secret": cluster.secret,
            "query.max-memory-per-node": "1800MB",
            "task.concurrency": 1,
            "task.min-writer-count": 1,
            "task.max-writer-count": 1,
            "query.remote-task.max-error-duration": "10s",
        },
        "catalog/lake.properties": {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "jdbc",
            "iceberg.jdbc-catalog.catalog-name": "lake",
            "iceberg.jdbc-catalog.driver-class": "org.postgresql.Driver",
            "iceberg.jdbc-catalog.connection-url": f"jdbc:postgresql://127.0.0.1:{cluster.ports['postgres']}/postgres",
            "iceberg.jdbc-catalog.connection-user": "lake",
            "iceberg.jdbc-catalog.connection-password": cluster.secret,
            "iceberg.jdbc-catalog.default-warehouse-dir": cluster.path("lake").as_uri(),
        },
        # Unlike `lake`, this one shares its metastore with `hive`, and can hold views.
        "catalog/shared.properties": {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "hive.metastore.catalog.dir": cluster.path("hive").as_uri(),
        },
        "catalog/hive.properties": {
            "connector.name": "hive",
            "hive.metastore": "file",
            "hive.metastore.catalog.dir": cluster.path("hive").as_uri(),
            "hive.security": "allow-all",
        },
    }
    for name, settings in files.items():
        if name.startswith("catalog/"):
            settings |= _store_settings(cluster)
    files["catalog/in_store.properties"] = files["catalog/lake.properties"] | {
        "iceberg.jdbc-catalog.catalog-name": "in_store",
        "iceberg.jdbc-catalog.default-warehouse-dir": "s3://lake/tables",
    }
    if node == "coordinator":
        files["config.properties"] |= _coordinator_settings(cluster)
        files["password-authenticator.properties"] = {
            "password-authenticator.name": "file",
            "file.password-file": cluster.path("passwords"),
        }
    cluster.path(node, "catalog").mkdir(parents=True)
    cluster.path(node, "jvm.config").write_text("\n".join(_JVM.split()))
    for name, settings in files.items():
        cluster.path(node, name).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


def _store_settings(cluster):
    return {
        "hive.s3.endpoint": f"http://127.0.0.1:{cluster.ports['s3']}",
        "hive.s3.aws-access-key": "dummy",
        "hive.s3.aws-secret-key": "dummy",
        "hive.s3.path-style-access": "true",
        "hive.s3.ssl.enabled": "false",
    }


def _coordinator_settings(cluster):
    return {
        "coordinator": "true",
        "node-scheduler.include-coordinator": "false",
        "query.min-expire-age": "5m",
        "http-server.https.enabled": "true",
        "http-server.https.port": cluster.ports["tls"],
        "http-server.https.keystore.path": cluster.path("keys.p12"),
        "http-server.https.keystore.key": cluster.secret,
        "http-server.authentication.type": "PASSWORD,JWT",
        "http-server.authentication.jwt.key-file": cluster.path("token.key"),
        "http-server.authentication.allow-insecure-over-http": "true",
    }


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), running_cluster() as cluster:
        cluster.path("cluster.json").write_text(json.dumps(asdict(cluster)))
        print(f"export LATEETL_TEST_CLUSTER={cluster.path('cluster.json')}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
