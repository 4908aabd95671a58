import hashlib
import re

import pytest

from sk_metaopt._download import fetch_file

CONTENT = b"the published bytes"


def fetch(urls, data_home):
    sha256 = hashlib.sha256(CONTENT).hexdigest()
    return fetch_file(
        "a.bin", sha256=sha256, urls=urls, folder="set", data_home=data_home, extra="scenes"
    )


def test_mirrors_are_tried_in_turn_and_the_file_is_kept(server, tmp_path):
    (server.folder / "altered").write_bytes(b"other bytes")
    (server.folder / "good").write_bytes(CONTENT)
    urls = [server.url + name for name in ("missing", "altered", "good", "spare")]
    for _ in range(2):
        assert fetch(urls, tmp_path).read_bytes() == CONTENT
    assert server.requests == ["/missing", "/altered", "/good"]


def test_a_failure_says_where_to_put_the_file_which_is_then_used(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SK_METAOPT_DATA", str(tmp_path))
    path = tmp_path / "set" / "a.bin"
    with pytest.raises(OSError, match=re.escape(f"by hand as {path}") + "(?s:.*)404"):
        fetch([server.url + "missing"], None)
    assert not list(path.parent.iterdir())
    path.write_bytes(CONTENT)
    assert fetch([server.url + "missing"], None) == path
    assert len(server.requests) == 1


def test_a_different_file_saved_by_hand_is_refused_and_left_alone(server, tmp_path):
    (server.folder / "good").write_bytes(CONTENT)
    path = tmp_path / "set" / "a.bin"
    path.parent.mkdir()
    path.write_bytes(b"my own copy")
    with pytest.raises(OSError, match="not the published file"):
        fetch([server.url + "good"], tmp_path)
    assert path.read_bytes() == b"my own copy"
