import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sk_metaopt.hyperspectral import Scene, load_scene


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local web server: ``folder`` is served at ``url``, and ``requests`` lists the paths."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "served"
    folder.mkdir()
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *args):
            requests.append(self.path)

        def log_message(self, *args):
            pass

    handler = functools.partial(Handler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}/"
        yield SimpleNamespace(folder=folder, url=url, requests=requests)
        httpd.shutdown()


@pytest.fixture
def scene():
    """Four fields, labelled 2, 5, 6 and 40, with an unlabelled road between them."""
    rng = np.random.default_rng(0)
    fields = np.array([[0, 1], [2, 3]]).repeat(20, axis=0).repeat(27, axis=1)
    cube = rng.normal(1000, 40, (4, 8))[fields] + rng.normal(0, 30, (40, 54, 8))
    labels = np.array([2, 5, 6, 40])[fields]
    labels[18:22] = 0
    return Scene(cube, labels, class_names={2: "corn", 5: "oats", 6: "hay", 40: "woods"})


@pytest.fixture(scope="session")
def indian_pines():
    tensorly = find_spec("tensorly") or pytest.skip("tensorly, which ships the scene, is absent")
    folder = Path(tensorly.origin).parent / "datasets" / "data"
    return load_scene(folder / "Indian_pines_corrected.npy", folder / "Indian_pines_gt.npy")
