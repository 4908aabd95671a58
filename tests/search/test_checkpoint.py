import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from importlib import import_module
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import loguniform, uniform
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sk_metaopt import EMPFeatures, MetaheuristicSearchCV
from sk_metaopt.hyperspectral import Scene
from sk_metaopt.search import EarlyStopping

X, y = np.arange(40.0).reshape(20, 2), np.arange(20.0)
IRIS = load_iris(return_X_y=True)
SPACE = {"a": uniform(0, 1), "b": uniform(0, 1)}
GRID = {"a": [0.1, 0.3, 0.5, 0.7], "b": [0.2, 0.6]}
MODES = {
    "screened": {},
    "plain": {"surrogate": None},
    "unraced": {"racing": False},
    "grid": {"param_distributions": GRID},
    "early stopping": {"callback": EarlyStopping(patience=6)},
}


class Bowl(BaseEstimator):
    """Scores best at (0.3, 0.6), with noise that depends on the fold."""

    def __init__(self, a=0.0, b=0.0, seconds=0.0):
        self.a, self.b, self.seconds = a, b, seconds

    def fit(self, X, y):
        fits.append((self.a, self.b, y.sum()))
        if len(fits) == int(os.environ.get("INTERRUPTED_FIT", 0)):
            raise KeyboardInterrupt
        if os.environ.get("BROKEN") or (self.a > 0.6 and os.environ.get("SMALL_MACHINE")):
            raise MemoryError if os.environ.get("SMALL_MACHINE") else ImportError
        time.sleep(self.seconds)
        return self

    def score(self, X, y):
        return 0.02 * np.sin(y.sum() * self.a) - (self.a - 0.3) ** 2 - (self.b - 0.6) ** 2


fits = []


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.sqlite"


def search(path, **settings):
    defaults = {"param_distributions": SPACE, "n_iter": 20, "cv": 4, "random_state": 0}
    settings = {"estimator": Bowl(), "refit": False} | defaults | settings
    return MetaheuristicSearchCV(checkpoint=path, **settings)


def run(path, **settings):
    """The fitted search, and the fits that it made."""
    fits.clear()
    return search(path, **settings).fit(X, y), list(fits)


def run_until(n_fits, path, **settings):
    fits.clear()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("INTERRUPTED_FIT", str(n_fits + 1))
        search(path, **settings).fit(X, y)
    return fits[:-1]


def outcome(fitted):
    trials = fitted.trials_
    scores = np.nan_to_num(trials["estimated_test_score"]).tolist()
    return fitted.best_params_, trials["params"], list(trials["status"]), scores


@pytest.mark.parametrize("mode", MODES)
@examples(max_examples=6)
@given(share=st.floats(0, 0.99), seed=st.integers(0, 3))
def test_resuming_ends_like_an_unbroken_run_and_repeats_no_fit(mode, share, seed):
    settings = {"random_state": seed, "n_iter": 12, **MODES[mode]}
    unbroken, all_fits = run(None, **settings)
    with tempfile.TemporaryDirectory() as folder:
        before = run_until(int(share * len(all_fits)), folder, **settings)
        resumed, after = run(folder, **settings)
    assert outcome(resumed) == outcome(unbroken)
    assert before + after == all_fits


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)])
def test_the_drawn_seed_and_shuffled_folds_are_kept(path, seed):
    settings = {"random_state": seed, "cv": KFold(4, shuffle=True, random_state=seed)}
    before = run_until(15, path, **settings)
    resumed, after = run(path, **settings)
    again, none = run(path, **settings)
    assert len({fold for _, _, fold in before + after}) <= 4
    assert not set(before) & set(after)
    assert (outcome(again), none) == (outcome(resumed), [])


@pytest.mark.parametrize("mode", ["screened", "plain"])
def test_a_larger_budget_goes_on_and_a_smaller_one_keeps_everything(path, mode):
    first, before = run(path, **MODES[mode])
    larger, after = run(path, n_iter=60, **MODES[mode])
    assert len(larger.trials_["params"]) == 60
    assert larger.trials_["params"][:20] == first.trials_["params"]
    assert larger.best_score_ >= first.best_score_
    assert not set(before) & set(after)
    smaller, _ = run(path, n_iter=5, **MODES[mode])
    assert smaller.trials_["params"] == larger.trials_["params"]
    assert smaller.best_score_ >= larger.best_score_


def test_a_searched_grid_can_be_completed(path):
    _, before = run(path, param_distributions=GRID, n_iter=5)
    whole, after = run(path, param_distributions=GRID)
    expected, all_fits = run(None, param_distributions=GRID)
    assert outcome(whole) == outcome(expected)
    assert sorted(before + after) == sorted(all_fits)


def test_a_smaller_budget_does_not_start_the_rest_of_a_grid(path):
    run_until(8, path, param_distributions=GRID)
    smaller, _ = run(path, param_distributions=GRID, n_iter=3)
    assert len(smaller.trials_["params"]) == 3


@pytest.mark.parametrize("mode", ["screened", "plain"])
def test_stored_time_counts_towards_max_time(path, mode):
    settings = {"estimator": Bowl(seconds=0.02), "n_iter": None, **MODES[mode]}
    first, before = run(path, max_time=0.6, **settings)
    spent, few = run(path, max_time=0.5 * first.trials_["elapsed"].max(), **settings)
    assert spent.stop_reason_ == "max_time"
    assert spent.best_score_ >= first.best_score_
    assert len(few) <= 4  # the replay may need a fold or two before it has a leader
    longer, after = run(path, max_time=first.trials_["elapsed"].max() + 1, **settings)
    assert after
    assert not set(before) & set(after)
    assert longer.best_score_ >= first.best_score_


def test_fits_that_failed_for_outside_reasons_are_tried_again(path, monkeypatch):
    monkeypatch.setenv("BROKEN", "1")
    with pytest.raises(ValueError, match="ImportError"):
        run(path, param_distributions=GRID)
    monkeypatch.delenv("BROKEN")
    monkeypatch.setenv("SMALL_MACHINE", "1")
    with pytest.warns(FitFailedWarning, match="MemoryError"):
        run(path, param_distributions=GRID)
    monkeypatch.delenv("SMALL_MACHINE")
    mended, again = run(path, param_distributions=GRID)
    assert set(mended.trials_["status"]) == {"complete"}
    assert {a for a, _, _ in again} == {0.7}


def assert_refused(path, what, fit):
    stored = path.read_bytes()
    with pytest.raises(ValueError, match=f"What differs: {what}[^,]*\\. Choose"):
        fit()
    assert path.read_bytes() == stored


@pytest.mark.parametrize(
    ("what", "settings", "data"),
    [
        ("data", {}, (X + (X == 7), y)),
        ("labels", {}, (X, y[::-1])),
        ("folds", {"cv": KFold(4, shuffle=True, random_state=1)}, (X, y)),
        ("scoring", {"scoring": lambda model, X, y: 0.0}, (X, y)),
        ("estimator", {"estimator": Bowl(seconds=1e-6)}, (X, y)),
        ("search space", {"param_distributions": SPACE | {"a": uniform(0, 2)}}, (X, y)),
        ("random_state", {"random_state": 1}, (X, y)),
        ("optimizer", {"optimizer": "pso"}, (X, y)),
    ],
)
def test_another_job_is_refused_by_name(path, what, settings, data):
    run(path, n_iter=3)
    assert_refused(path, what, lambda: search(path, **settings).fit(*data))


def frame(**changes):
    pd = pytest.importorskip("pandas")
    columns = {
        "number": X[:, 0],
        "text": list("ab") * 10,
        "kind": pd.Categorical(list("xy") * 10),
        "gaps": pd.array([1, None] * 10, dtype="Int64"),
        "when": pd.date_range("2020", periods=20, tz="UTC"),
    }
    return pd.DataFrame(columns | changes)


def pixels(corner=0.0, order="C"):
    cube = np.arange(75.0).reshape(5, 5, 3).copy(order)
    cube[4, 4] = corner  # an unlabelled pixel, which spatial features still see
    return Scene(cube, np.arange(25).reshape(5, 5) < 20).labelled_pixels()[0]


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        (X.copy, lambda: np.asfortranarray(X), lambda: X.astype("float32")),
        (X.tolist, X.tolist, lambda: X[::-1].tolist()),
        (lambda: sparse.csr_array(X), lambda: sparse.coo_matrix(X), lambda: sparse.csr_array(-X)),
        (frame, frame, lambda: frame(text=list("ba") * 10)),
        (frame, frame, lambda: frame(kind=list("xy") * 10)),
        (frame, frame, lambda: frame().rename(columns={"text": "number"})),
        (frame, frame, lambda: frame().set_index(np.arange(1, 21))),
        (pixels, pixels, lambda: pixels(corner=1.0)),
    ],
)
def test_data_is_recognised_by_content(path, first, same, other):
    search(path, n_iter=2).fit(first(), y)
    fits.clear()
    search(path, n_iter=2).fit(same(), y)
    assert not fits
    assert_refused(path, "data", lambda: search(path).fit(other(), y))


def test_pixels_resume_after_their_features_were_cached(path):
    scene = Scene(np.random.default_rng(0).random((8, 8, 4)), np.arange(64).reshape(8, 8) % 2 + 1)
    data = scene.labelled_pixels()
    model = make_pipeline(EMPFeatures(2, n_profile_components=1, radii=(1,)), RidgeClassifier())
    tuner = search(path, estimator=model, param_distributions={"ridgeclassifier__alpha": [1, 2]})
    times = tuner.fit(*data).cv_results_["mean_fit_time"]
    assert (tuner.fit(*data).cv_results_["mean_fit_time"] == times).all()


def test_settings_that_change_no_score_do_not_matter(path, tmp_path):
    forest = RandomForestClassifier(2, random_state=0)

    def fit_times(memory, **settings):
        last = clone(forest).set_params(**settings)
        tuner = search(
            path,
            estimator=Pipeline([("last", last)], memory=memory),
            param_distributions=[{"last__max_depth": [1]}, {"last": [forest]}],
            cv=2,
        )
        return tuner.fit(*IRIS).cv_results_["mean_fit_time"].tolist()

    first = fit_times(None)
    forest.fit(*IRIS)
    assert fit_times(str(tmp_path), n_jobs=2) == first


# Each cell defines `scorer` with a VALUE somewhere in what it does.
CELLS = {
    "constant": "scorer = lambda model, X, y: VALUE",
    "default": "def scorer(model, X, y, k=VALUE): return k",
    "closure": "scorer = (lambda k: lambda model, X, y: k)(VALUE)",
    "global": "K = VALUE\nscorer = lambda model, X, y: K",
    "global dict": "K = {'k': VALUE}\nscorer = lambda model, X, y: K['k']",
    "global array": "K = np.full(2, VALUE)\nscorer = lambda model, X, y: K.sum()",
    "comprehension": "K = VALUE\nscorer = lambda model, X, y: sum(K for _ in y)",
    "helper": "def k(n): return k(n - 1) if n else VALUE\nscorer = lambda model, X, y: k(2)",
    "cached helper": "k = functools.cache(lambda: VALUE)\nscorer = lambda model, X, y: k()",
    "partial": "scorer = functools.partial(lambda model, X, y, k: k, k=VALUE)",
    "library function": "f = [np.sin, np.cos][VALUE - 1]\nscorer = lambda model, X, y: f(1)",
    "class attribute": "class S:\n k = VALUE\n def __call__(s, m, X, y): return s.k\nscorer = S()",
    "static method": "class S:\n k = staticmethod(lambda: VALUE)\nscorer = lambda m, X, y: S.k()",
    "property": "class S:\n k = property(lambda s: VALUE)\nscorer = lambda m, X, y: S().k",
    "copied to attribute": "k = VALUE\ndef scorer(m, X, y):\n m.k = k\n return m.k",
    "own module": "own = type(np)('own')\nown.k = lambda: VALUE\nscorer = lambda m, X, y: own.k()",
    "log": "log = []\ndef scorer(m, X, y):\n log.append(1)\n return VALUE",
    "counter": "n = 0\ndef scorer(m, X, y):\n global n\n n += 1\n return VALUE",
    "tally": "n = {'calls': 0}\ndef scorer(m, X, y):\n n['calls'] += 1\n return VALUE",
    "class counter": "class S:\n n = 0\n def __call__(s, m, X, y):\n  S.n += 1\n  return VALUE\n"
    "scorer = S()",
}


@pytest.mark.parametrize("cell", CELLS)
def test_a_notebooks_scorer_is_recognised_until_it_is_edited(path, cell):
    lines = count()

    def scorer(value):
        notebook = {"__name__": "__main__"}
        code = "import functools, numpy as np" + "\n" * (1 + next(lines)) + CELLS[cell]
        exec(code.replace("VALUE", str(value)), notebook)
        return notebook["scorer"]

    used = scorer(1)
    assert run(path, n_iter=2, scoring=used)[1]
    assert not run(path, n_iter=2, scoring=used)[1]
    assert not run(path, n_iter=2, scoring=scorer(1))[1]
    assert_refused(path, "scoring", lambda: run(path, scoring=scorer(2)))


def test_an_edited_function_transformer_is_refused(path):
    def fit(function):
        model = make_pipeline(FunctionTransformer(function), Bowl())
        return run(path, estimator=model, param_distributions={"bowl__a": [0.1]})[1]

    assert fit(lambda X: X + 1)
    assert not fit(lambda X: X + 1)
    assert_refused(path, "estimator", lambda: fit(lambda X: X - 1))


SCRIPT = """
import os, signal, sys
import numpy as np, pandas as pd
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sk_metaopt import IOOASearchCV

DROPPED = {"name", "other", "third"}

class Power(TransformerMixin, BaseEstimator):
    def __init__(self, power=1.0):
        super().__init__()
        self.power = power
    def fit(self, X, y):
        return self
    def transform(self, X):
        return X ** self.power

def die(progress):
    if progress.n_candidates == int(sys.argv[3]):
        os.kill(os.getpid(), signal.SIGKILL)

X, y = load_iris(return_X_y=True, as_frame=True)
X["name"] = y.astype(str)
numbers = FunctionTransformer(lambda X: X[[c for c in X if c not in DROPPED]].to_numpy())
search = IOOASearchCV(
    make_pipeline(numbers, Power(), RidgeClassifier()),
    {"power__power": loguniform(0.1, 3), "ridgeclassifier__alpha": loguniform(0.01, 100)},
    scoring=make_scorer(lambda truth, guess: np.mean(truth == guess)),
    n_iter=14, cv=3, random_state=0, callback=die, checkpoint=sys.argv[1], n_jobs=int(sys.argv[2]),
).fit(X, y)
print(search.best_params_, search.trials_["params"], search.trials_["estimated_test_score"])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_script_resumes_in_a_new_process_at_another_n_jobs(path, tmp_path):
    pytest.importorskip("pandas")

    def launch(checkpoint, n_jobs, dies_at):
        arguments = map(str, [sys.executable, "-c", SCRIPT, checkpoint, n_jobs, dies_at])
        # This waits for everything that holds the script's output open, so also for its workers.
        return subprocess.run(list(arguments), capture_output=True, text=True, timeout=120)

    assert launch(path, 2, dies_at=9).returncode == -9
    assert_refused(path, "data.*", lambda: run(path))
    resumed = launch(path, 1, dies_at=0)
    assert resumed.returncode == 0, resumed.stderr
    assert resumed.stdout == launch(tmp_path / "unbroken.sqlite", 1, dies_at=0).stdout


@pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
def test_kills_at_random_moments():
    script = Path(__file__).parents[2] / "examples" / "benchmarks" / "resume_after_kill.py"
    done = subprocess.run([sys.executable, script, "--runs", "4"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def ridge_search(checkpoint):
    model = make_pipeline(StandardScaler(), RidgeClassifier())
    space = {"ridgeclassifier__alpha": loguniform(0.01, 1000)}
    return search(checkpoint, estimator=model, param_distributions=space, n_iter=4, refit=True)


def test_nested_cross_validation_gets_a_file_for_each_outer_fold(tmp_path):
    expected = cross_val_score(ridge_search(None), *IRIS, cv=3)
    for _ in range(2):
        assert (cross_val_score(ridge_search(f"{tmp_path}/new/"), *IRIS, cv=3) == expected).all()
        assert len(list((tmp_path / "new").iterdir())) == 3


def test_outer_folds_never_share_one_file(path):
    with pytest.warns(FitFailedWarning, match="give a folder"):
        scores = cross_val_score(ridge_search(path), *IRIS, cv=3)
    assert np.isnan(scores).tolist() == [False, True, True]


@pytest.mark.parametrize("size", [1, 50, 100, 4096, 3 * 4096, -4096, -1])
def test_a_truncated_file_is_refused_and_left_alone(path, size):
    run(path)
    path.write_bytes(cut := path.read_bytes()[:size])
    with pytest.raises(ValueError, match="is damaged or is not a search checkpoint"):
        run(path)
    assert path.read_bytes() == cut


@pytest.mark.parametrize("kind", ["text", "database"])
def test_a_file_of_another_kind_is_refused_and_left_alone(path, kind):
    if kind == "text":
        path.write_text("a,b\n1,2\n" * 100)
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE studies (name)")
    stored = path.read_bytes()
    with pytest.raises(ValueError, match="not a search checkpoint"):
        run(path)
    assert path.read_bytes() == stored
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("exists", [False, True])
def test_a_read_only_folder_is_refused_before_any_fit(exists):
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "search.sqlite")
        run(path if exists else None, n_iter=2)
        if exists:
            path.chmod(0o666)
        stored = {file: file.read_bytes() for file in path.parent.iterdir()}
        path.parent.chmod(0o555)
        try:
            os.seteuid(user or 65534)  # permissions do not bind root
            with pytest.raises(OSError, match=r"Cannot write to .*search\.sqlite"):
                run(path)
        finally:
            os.seteuid(user)
        assert not fits
        assert stored == {file: file.read_bytes() for file in path.parent.iterdir()}


def test_a_second_search_on_one_file_is_refused_and_the_first_goes_on(path):
    refusals = []

    def start_another(progress):
        if not refusals:
            with pytest.raises(OSError, match="in use by another running job") as refusal:
                search(path).fit(X, y)
            refusals.append(refusal)

    first, _ = run(path, callback=start_another)
    assert refusals
    assert outcome(first) == outcome(run(None)[0]) == outcome(run(path)[0])


# Installed code is recognised by name and parameters, so no Python version is in the digests.
VERSION_1_LIBRARY = """
from sklearn.base import BaseEstimator
from sk_metaopt.optimizers import Optimizer

class Model(BaseEstimator):
    def __init__(self, size=0):
        self.size = size
    def fit(self, X, y):
        return self
    def score(self, X, y):
        return y.sum()

class Splitter(BaseEstimator):
    def get_n_splits(self, *data, groups=None):
        return 2
    def split(self, *data, groups=None):
        return [([0, 1], [2, 3]), ([2, 3], [0, 1])]

class Idle(Optimizer):
    def __init__(self):
        self.population_size = None
    def step(self, population, context):
        yield population.positions
"""
# Never regenerate this: users have such files.
VERSION_1 = """
PRAGMA application_id = 1397443919;
CREATE TABLE header (value TEXT NOT NULL);
CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO header VALUES ('{"kind": "search checkpoint", "version": 1, "fingerprint": {
  "data (X)": "7e3e36dcd7b33a5e2b8a1ed0414ee18c",
  "labels (y)": "dfe16a6d1976b2333c079722b2165693",
  "fit parameters": "2e38e77b22c314a449e91fafed92a438",
  "folds (cv)": "64eb8de40e1bec3ee7906c43e19529ee",
  "scoring": "130a0966ed077a8e9be1343ce772e262",
  "return_train_score": "2f035dabc7e9f193554183eb7b525d98",
  "estimator": "4c54d75077affcd3d8f89b27fe94edbc",
  "search space": "3913106408dec1a912d3e89dd3718bb5",
  "optimizer": "3b7218320c94ef7ca866138368cece04",
  "random_state": "130a0966ed077a8e9be1343ce772e262"}}');
INSERT INTO records VALUES
('seed', '7'),
('folds', '[["eAFjZIAAJigNAAAwAAQ=", "eAFjYIAAJigNAAAgAAM="],
  ["eAFjYIAAJigNAAAgAAM=", "eAFjZIAAJigNAAAwAAQ="]]'),
('trial/0', '{"position": [0.5], "params": {"size": 2}}'),
('fit/0/0', '{"test": 9000.0, "train": null, "fit_time": 1.0, "score_time": 0.5, "error": null,
  "lost": false, "elapsed": 1.5}'),
('fit/0/1', '{"test": 7000.0, "train": null, "fit_time": 3.0, "score_time": 0.5, "error": null,
  "lost": false, "elapsed": 5.0}'),
('complete/0', 'true'),
('trial/1', '{"position": [0.125], "params": {"size": 1}}'),
('fit/1/0', '{"test": 5.0, "train": null, "fit_time": 1.0, "score_time": 0.5, "error": null,
  "lost": false, "elapsed": 6.5}');
"""


@pytest.fixture
def open_sample(path, tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "sample_library.py").write_text(VERSION_1_LIBRARY)
    monkeypatch.syspath_prepend(folder)
    library = import_module("sample_library")

    def open_sample(script):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(f"BEGIN; {script} COMMIT;")
        return MetaheuristicSearchCV(
            library.Model(),
            {"size": [1, 2, 3]},
            optimizer=library.Idle(),
            n_iter=3,
            surrogate=None,
            cv=library.Splitter(),
            checkpoint=path,
        ).fit(np.eye(4), np.array([1.0, 10.0, 100.0, 1000.0]))

    return open_sample


def test_a_version_1_file_resumes(open_sample):
    resumed = open_sample(VERSION_1)
    results = resumed.cv_results_
    # The stored folds test rows 0 and 2, then 1 and 3; the splitter's do not.
    assert results["split0_test_score"].tolist() == [5, 9000, 101]
    assert results["split1_test_score"].tolist() == [1010, 7000, 1010]
    assert (resumed.best_params_, results["mean_fit_time"][1]) == ({"size": 2}, 2.0)
    assert resumed.trials_["elapsed"][2] > 6.5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "has format version 2.*Upgrade"),
        ("search checkpoint", "experiment", "not a search checkpoint file"),
        ('{"size": 2}', '{"size": 3}', "holds scores of {'size': 3}"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(open_sample, old, new, message):
    with pytest.raises(ValueError, match=message):
        open_sample(VERSION_1.replace(old, new))
