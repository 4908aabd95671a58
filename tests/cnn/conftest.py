import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from sk_metaopt._budget import Budget


@pytest.fixture(scope="session")
def digits():
    """300 images to train on and 300 to test on."""
    data = load_digits()
    X, X_test, y, y_test = train_test_split(
        data.images,
        data.target,
        train_size=300,
        test_size=300,
        stratify=data.target,
        random_state=0,
    )
    return X, y, X_test, y_test


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Small networks gain nothing from threads, and parallel test workers lose much."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def convolutions(monkeypatch):
    """Counts convolutions, and runs ``hook(module, input)`` before each."""
    torch = pytest.importorskip("torch")
    forward = torch.nn.Conv2d.forward

    class Spy:
        count = 0
        hook = staticmethod(lambda module, maps: maps)

    def spy(module, maps):
        Spy.count += 1
        return forward(module, Spy.hook(module, maps))

    monkeypatch.setattr(torch.nn.Conv2d, "forward", spy)
    return Spy


@pytest.fixture
def clock(monkeypatch, convolutions):
    """Seconds on a clock that only convolutions move, so that a busy machine changes nothing."""

    def elapsed():
        return 0.05 * convolutions.count

    for module in ("_budget", "cnn._plan", "cnn._evaluator", "cnn._training"):
        monkeypatch.setattr(f"sk_metaopt.{module}.perf_counter", elapsed)
    monkeypatch.setattr(
        "sk_metaopt.cnn._search.Budget", lambda **limits: Budget(**limits, started=elapsed())
    )
    return elapsed
