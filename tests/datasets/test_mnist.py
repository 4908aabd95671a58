import gzip
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sk_metaopt.datasets import fetch_fashion_mnist, fetch_mnist

IMAGES = np.random.default_rng(0).integers(256, size=(3, 28, 28), dtype=np.uint8)
FILES = {
    "t10k-images-idx3-ubyte": struct.pack(">4i", 2051, 3, 28, 28) + IMAGES.tobytes(),
    "t10k-labels-idx1-ubyte": struct.pack(">2i", 2049, 3) + bytes([9, 0, 1]),
}


@pytest.fixture
def folder(tmp_path):
    for name, content in FILES.items():
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(content))
    return tmp_path


def test_gzipped_files(folder):
    data = fetch_fashion_mnist("test", folder=folder)
    assert_array_equal(data.images, IMAGES)
    assert data.target_names[data.target].tolist() == ["Ankle boot", "T-shirt/top", "Trouser"]


@pytest.mark.parametrize("separator", ["-idx", ".idx"])
def test_unpacked_files(tmp_path, separator):
    for name, content in FILES.items():
        (tmp_path / name.replace("-idx", separator)).write_bytes(content)
    images, y = fetch_mnist("test", folder=tmp_path, return_X_y=True)
    assert_array_equal(images, IMAGES)
    assert y.tolist() == [9, 0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(FILES["t10k-images-idx3-ubyte"])[:500], "is damaged"),
        (b"<html>", "is damaged"),
        (gzip.compress(FILES["t10k-images-idx3-ubyte"][:-1]), "not a complete IDX"),
        (gzip.compress(struct.pack(">4i", 2051, 1, 1, 1) + b"x"), "has 1 images"),
    ],
    ids=["cut-gzip", "web-page", "cut-idx", "other-count"],
)
def test_damaged_file_is_named(folder, content, message):
    (folder / "t10k-images-idx3-ubyte.gz").write_bytes(content)
    with pytest.raises(ValueError, match=f"t10k-images.*{message}"):
        fetch_mnist("test", folder=folder)


def test_missing_file_is_named(folder):
    with pytest.raises(FileNotFoundError, match="train-images"):
        fetch_mnist(folder=folder)


@pytest.mark.parametrize(
    ("fetch", "name", "digest"),
    [(fetch_mnist, "mnist", "8d422c7b"), (fetch_fashion_mnist, "fashion-mnist", "346e55b9")],
)
def test_each_set_asks_for_its_own_files(folder, monkeypatch, fetch, name, digest):
    calls = []

    def fetch_file(file, **options):
        calls.append(options)
        return folder / file

    monkeypatch.setattr("sk_metaopt.datasets._mnist.fetch_file", fetch_file)
    assert_array_equal(fetch("test", data_home="cache").images, IMAGES)
    assert (calls[0]["folder"], calls[0]["data_home"]) == (name, "cache")
    assert calls[0]["sha256"].startswith(digest)
    assert all(url.endswith("/t10k-labels-idx1-ubyte.gz") for url in calls[1]["urls"])
