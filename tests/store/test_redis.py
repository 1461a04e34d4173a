import signal
from contextlib import suppress

import pytest

from seekmend.store import Busy, StoreError
from tests.store.helpers import eventually, get, key, put


def test_a_get_is_one_command_and_a_recent_key_is_not_written(opened, start_server):
    server = start_server()
    store = opened(server.url)
    keys = [key(n) for n in range(300)]
    store.put(keys, b"x", wait=True)
    server.admin.config_resetstat()
    assert len(store.get(keys, wait=True)) == 300
    calls = {name: stat["calls"] for name, stat in server.admin.info("commandstats").items()}
    assert calls["cmdstat_eval"] == 1 and "cmdstat_pexpire" not in calls


def test_clear_leaves_other_keys(opened, start_server):
    server = start_server()
    theirs = {b"session", b"seekmend:2:{00}00"}
    server.admin.mset(dict.fromkeys(theirs, "x"))
    store = opened(server.url)
    put(store, 1, b"x")
    assert store.stats().entries == 1
    store.clear()
    assert set(server.admin.keys()) == theirs


def test_it_fails_at_once_while_down_and_reconnects(opened, start_server):
    server = start_server("--appendonly", "yes")
    store = opened(server.url)
    put(store, 1, b"x")
    with pytest.raises(Busy):
        store.get([key(1)], wait=False)
    server.kill()
    with pytest.raises(StoreError, match="cannot be reached"):
        get(store, 1)
    with pytest.raises(StoreError, match="cannot be reached"):
        store.get([key(1)], wait=False)
    server.start()
    eventually(lambda: get(store, 1) == b"x")


def test_what_was_put_while_it_was_down_is_written_later(opened, start_server):
    server = start_server()
    store, other = opened(server.url), opened(server.url)
    server.kill()
    for name, value in ((1, b"kept"), (2, b"one"), (2, b"two"), (3, b"last")):
        with pytest.raises(StoreError):
            put(store, name, value)
    server.start()
    eventually(lambda: get(other, 3) == b"last")
    assert (get(other, 1), get(other, 2)) == (b"kept", None)


def test_a_restart_between_calls_goes_unnoticed(opened, start_server):
    server = start_server("--appendonly", "yes")
    store = opened(server.url)
    put(store, 1, b"x")
    server.kill()
    server.start()
    assert get(store, 1) == b"x"


def test_a_hung_server_times_out(opened, start_server):
    server = start_server()
    store = opened(server.url)
    put(store, 1, b"x")
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(StoreError, match="does not answer"):
        get(store, 1)
    server.process.send_signal(signal.SIGCONT)
    eventually(lambda: get(store, 1) == b"x")


def test_a_full_server_still_restores(opened, start_server):
    server = start_server()
    store = opened(server.url)
    put(store, 1, b"x")
    server.admin.config_set("maxmemory", 1)
    with pytest.raises(StoreError, match="is full"):
        put(store, 2, b"y")
    assert get(store, 1) == b"x"


def test_the_password_is_used_and_never_shown(opened, start_server):
    rights = "~seekmend:* +eval +get +set +pttl +pexpire +scan +strlen +unlink +info"
    server = start_server("--user", "app", "on", ">s3cret/@", *rights.split())
    store = opened(server.url.replace("//", "//app:s3cret%2F%40@"))
    put(store, 1, b"x")
    assert get(store, 1) == b"x"
    assert store.stats().location == server.url
    store.clear()
    with pytest.raises(StoreError, match="password") as refusal:
        get(opened(server.url.replace("//", "//app:s3cret@")), 1)
    assert "s3cret" not in str(refusal.value)


def test_an_unknown_certificate_is_refused(opened, tls_url):
    with pytest.raises(StoreError, match="not trusted"):
        get(opened(tls_url.partition("?")[0]), 1)


def test_a_cluster_spreads_scopes_and_outlives_a_node(opened, cluster):
    store = opened(cluster[0].url)
    keys = [key(n, scope=b"%04d" % n) for n in range(30)]
    store.put(keys, b"x", wait=True)
    assert all(node.admin.dbsize() for node in cluster)
    cluster[0].kill()
    with suppress(StoreError):
        store.get(keys, wait=True)
    # The node that the URL names is gone, and the scopes on the others are still served.
    elsewhere = bytes.fromhex(cluster[1].admin.randomkey()[12:].replace(b"}", b"").decode())
    eventually(lambda: store.get([elsewhere], wait=True))
    cluster[0].start()
    eventually(lambda: len(store.get(keys, wait=True)) == 30)


def test_the_documented_rights_are_enough_for_a_cluster(opened, cluster):
    rights = "~seekmend:* +eval +get +set +pttl +pexpire +cluster|info +cluster|slots +command"
    for node in cluster:
        node.admin.execute_command("ACL SETUSER", "app", "on", ">s3cret", *rights.split())
    store = opened(cluster[0].url.replace("//", "//app:s3cret@"))
    put(store, "limited", b"x")
    assert get(store, "limited") == b"x"
