import json
import os
import sys

import pytest

from seekmend.core.errors import InputError
from seekmend.store import open_store
from tests.store.helpers import get, put
from tests.support import free_port, seekmend


def test_showing_creates_and_changes_nothing(opened, path):
    assert "entries   0" in seekmend("state", "--state", path).stdout
    assert not path.parent.exists()
    store = opened(path)
    put(store, 1, b"private")
    store.close()
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    shown = json.loads(seekmend("state", "--state", path, "--json").stdout)
    assert (shown["entries"], shown["format"], shown["location"]) == (1, 1, str(path))
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


@pytest.mark.parametrize("word", ["clear", "--clear"])
def test_clearing_a_store_in_use(opened, word):
    store = opened(os.environ["SEEKMEND_STATE"])
    put(store, 1, b"private")
    done = seekmend("state", word, "--format", "json")
    assert done.returncode == 0 and json.loads(done.stdout)["entries"] == 0
    assert get(store, 1) is None


@pytest.mark.skipif(sys.platform != "linux", reason="moves the state folder the Linux way")
def test_the_default_is_in_the_users_state_folder(tmp_path):
    done = seekmend("state", env={"SEEKMEND_STATE": "", "XDG_STATE_HOME": str(tmp_path)})
    assert str(tmp_path / "seekmend" / "state.db") in done.stdout


def test_a_server_that_is_down_is_one_line():
    done = seekmend("state", "--state", f"redis://:s3cret@127.0.0.1:{free_port()}")
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert "cannot be reached" in done.stderr and "s3cret" not in done.stderr


@pytest.mark.parametrize(
    "location",
    [
        ".",
        "new/",
        f"{__file__}/state.db",
        "postgres://app:s3cret@127.0.0.1/db",
        "localhost:1",
        "redis://",
        "redis://:s3cret@127.0.0.1:port",
        "redis://localhost:1/s3cret@127.0.0.1",
        "redis://localhost:1#s3cret@127.0.0.1",
        "redis://:s3cret@127.0.0.1:1?colour=red",
    ],
)
def test_a_plainly_wrong_location_is_refused(location):
    with pytest.raises(InputError) as refusal:
        open_store(location)
    assert "s3cret" not in str(refusal.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    monkeypatch.delitem(sys.modules, "seekmend.store.redis", raising=False)
    with pytest.raises(InputError, match=r"seekmend\[redis\]"):
        open_store("redis://127.0.0.1:1")
