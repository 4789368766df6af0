"""An S3-compatible server on loopback, which can be told to fail."""

import logging
import os
import threading
from collections import Counter
from contextlib import contextmanager

import fsspec
import pytest
import s3fs
from moto.core.base_backend import BackendDict
from moto.server import create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response


class Store:
    def __init__(self):
        self._serve = create_backend_app("s3")
        # How many requests of each kind have come: LIST, HEAD, GET, PUT and so on.
        self.seen, self.failed = Counter(), 0
        # Takes a request's kind and its number among those, and gives the status to fail it with, if any.
        self.fault = lambda kind, number: None

    def __call__(self, environ, start_response):
        request = Request(environ, shallow=True)
        kind = "LIST" if "list-type" in request.args else request.method
        self.seen[kind] += 1
        if status := self.fault(kind, self.seen[kind]):
            self.failed += 1
            body = f"<Error><Code>{status}</Code><Message>Injected</Message></Error>"
            return Response(body, status)(environ, start_response)
        return self._serve(environ, start_response)


@contextmanager
def running_store(port=0):
    """Meanwhile every client in this process goes to it alone, with dummy credentials."""
    store = Store()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, store, threaded=True)
    endpoint = f"http://127.0.0.1:{server.port}"
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        # The client's own retries would hide an injected failure.
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"})
        s3fs.S3FileSystem.clear_instance_cache()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            # The test's own client, which shares no cached listing with the product's.
            store.files = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
            store.files.mkdir("lake")
            yield store
        finally:
            server.shutdown()
            server.server_close()
            BackendDict.reset()
            s3fs.S3FileSystem.clear_instance_cache()
