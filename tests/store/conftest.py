from contextlib import ExitStack, closing

import pytest

from seekmend.store import open_store
from tests.store.helpers import Server, eventually
from tests.support import free_port, make_certificate


@pytest.fixture
def opened():
    """`open_store`, with each store closed after the test."""
    with ExitStack() as stack:
        yield lambda where, **bounds: stack.enter_context(closing(open_store(str(where), **bounds)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "state.db"


@pytest.fixture(scope="module")
def start_server(tmp_path_factory):
    with ExitStack() as stack:

        def start(*options):
            server = Server(tmp_path_factory.mktemp("valkey"), *options)
            stack.callback(server.kill)
            return server

        yield start


@pytest.fixture(scope="module")
def redis_url(start_server):
    return start_server().url


@pytest.fixture(scope="module")
def tls_url(start_server, tmp_path_factory):
    certificate, private_key = make_certificate(tmp_path_factory.mktemp("tls"))
    port = free_port()
    files = ("--tls-cert-file", certificate, "--tls-key-file", private_key)
    start_server("--tls-port", port, "--tls-auth-clients", "no", *files)
    return f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}"


@pytest.fixture(scope="module")
def cluster(start_server):
    buses = [free_port() for _ in range(3)]
    options = ("--cluster-enabled", "yes", "--appendonly", "yes", "--cluster-port")
    nodes = [start_server(*options, bus) for bus in buses]
    for index, node in enumerate(nodes):
        node.admin.execute_command(
            "CLUSTER ADDSLOTS", *range(index * 16384 // 3, (index + 1) * 16384 // 3)
        )
        node.admin.execute_command("CLUSTER MEET", "127.0.0.1", nodes[0].port, buses[0])
    eventually(lambda: all(n.admin.cluster("INFO")["cluster_state"] == "ok" for n in nodes))
    return nodes


@pytest.fixture(scope="module")
def cluster_url(cluster):
    return cluster[0].url
