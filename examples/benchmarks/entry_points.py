"""Time each public entry point on generated data: at a usual size, and at ten times that.

Where the job has a plain counterpart, that is timed beside it. It needs all the extras.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import rasterio
import scipy.io
import torch
from PIL import Image
from scipy.optimize import differential_evolution
from scipy.stats import friedmanchisquare, loguniform, mannwhitneyu
from sklearn.datasets import make_classification
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import sk_metaopt
from sk_metaopt import benchmarks, cnn, datasets, hyperspectral, plotting, stats

CASES = {}
FOLDER = tempfile.TemporaryDirectory()


def case(name, peer=""):
    """Register a function of the scale, 1 or 10, that returns our job and perhaps the peer's."""

    def register(function):
        CASES[name] = peer, function
        return function

    return register


def table(n_rows):
    return make_classification(n_rows, 20, n_informative=8, n_classes=3, random_state=7)


@cache
def scene(scale):
    rng = np.random.default_rng(7)
    labels = rng.integers(1, 7, (10 * scale, 10)).repeat(15, axis=0).repeat(15, axis=1)
    cube = rng.normal(3000, 300, (7, 100))[labels] + rng.normal(0, 900, (*labels.shape, 100))
    return hyperspectral.Scene(cube.astype(np.int16), labels)


@cache
def results(scale):
    names = [[f"optimizer {i}" for i in range(7)], [f"F{i}" for i in range(10 * scale)], range(25)]
    frame = pd.MultiIndex.from_product(names, names=["optimizer", "problem", "run"]).to_frame(False)
    return frame.assign(value=np.random.default_rng(7).random(len(frame)))


def search(kind, n_iter, estimator=None, space=None):
    space = space or {"C": loguniform(1e-2, 1e2), "gamma": loguniform(1e-3, 1)}
    return kind(estimator or SVC(), space, n_iter=n_iter, random_state=0)


def drawn(draw):
    def job():
        draw()
        plt.gcf().savefig(io.BytesIO(), format="png")
        plt.close("all")

    return job


@case("IOOASearchCV.fit, 20 candidates, 200 rows", "RandomizedSearchCV")
def search_fit(scale):
    kinds = sk_metaopt.IOOASearchCV, RandomizedSearchCV
    return [partial(search(kind, 20).fit, *table(200 * scale)) for kind in kinds]


@case("MetaheuristicFeatureSelector.fit, 1,000 rows")
def selector_fit(scale):
    selector = sk_metaopt.MetaheuristicFeatureSelector(GaussianNB(), random_state=0)
    return [partial(selector.fit, *table(1000 * scale))]


@case("minimize by DE, 3,000 evaluations", "SciPy")
def minimize(scale):
    def bowl(x):
        return (x - 1) @ (x - 1)

    box, n_evals = [(-5, 5)] * 10, 3000 * scale
    settings = {"popsize": 3, "maxiter": n_evals // 30 - 1, "polish": False, "tol": 0, "atol": -1}
    return [
        partial(sk_metaopt.minimize, bowl, box, optimizer="de", max_evals=n_evals),
        partial(differential_evolution, bowl, box, updating="deferred", **settings),
    ]


@case("MetaheuristicWNNClassifier.fit, 500 rows", "MLPClassifier")
def classifier_fit(scale):
    models = sk_metaopt.MetaheuristicWNNClassifier(random_state=0), MLPClassifier(random_state=0)
    return [partial(model.fit, *table(500 * scale)) for model in models]


@case("MetaheuristicWNNRegressor.fit, 500 rows", "MLPRegressor")
def regressor_fit(scale):
    models = sk_metaopt.MetaheuristicWNNRegressor(random_state=0), MLPRegressor(random_state=0)
    return [partial(model.fit, *table(500 * scale)) for model in models]


@case("MetaheuristicWNNClassifier.predict, 10,000 rows", "MLPClassifier")
def classifier_predict(scale):
    X, y = table(10_000 * scale)
    models = sk_metaopt.MetaheuristicWNNClassifier(random_state=0), MLPClassifier(random_state=0)
    return [partial(model.fit(X[:300], y[:300]).predict, X) for model in models]


@case("load_scene, MATLAB, 150 x 150 x 100", "scipy.io.loadmat")
def load_matlab(scale):
    path = Path(FOLDER.name) / "scene.mat"
    scipy.io.savemat(path, {"cube": scene(scale).cube})
    return partial(hyperspectral.load_scene, path), partial(scipy.io.loadmat, path)


@case("load_scene, GeoTIFF", "rasterio")
def load_geotiff(scale):
    path, cube = Path(FOLDER.name) / "scene.tif", scene(scale).cube
    layout = dict(zip(("height", "width", "count"), cube.shape, strict=True))
    with rasterio.open(path, "w", dtype=cube.dtype, **layout) as file:
        file.write(np.moveaxis(cube, -1, 0))

    def plain():
        with rasterio.open(path) as file:
            return file.read()

    return partial(hyperspectral.load_scene, path), plain


@case("EMPFeatures.fit_transform")
def features(scale):
    return [lambda: sk_metaopt.EMPFeatures().fit_transform(scene(scale).cube)]


@case("SpatialBlockSplit.split")
def block_split(scale):
    X, y = scene(scale).labelled_pixels()
    return [lambda: list(hyperspectral.SpatialBlockSplit().split(X, y))]


@case("predict_map", "SVC.predict")
def class_map(scale):
    X, y = scene(scale).labelled_pixels()
    rows = np.random.default_rng(7).choice(len(y), 200)
    model = make_pipeline(sk_metaopt.EMPFeatures(), SVC()).fit(X[rows], y[rows])
    return partial(hyperspectral.predict_map, model, scene(scale)), partial(model.predict, X)


@case("accuracy_report", "cohen_kappa_score")
def report(scale):
    y = scene(scale).labels.ravel()
    return [partial(job, y, y[::-1]) for job in (hyperspectral.accuracy_report, cohen_kappa_score)]


@case("save_map")
def save_map(scale):
    path = Path(FOLDER.name) / "map.tif"
    return [partial(hyperspectral.save_map, path, scene(scale).labels, scene(scale))]


@case("load_image_folder, 50 photographs", "a Pillow loop")
def image_folder(scale):
    root, rng = Path(FOLDER.name) / f"images{scale}", np.random.default_rng(7)
    photo = Image.fromarray(rng.integers(0, 256, (60, 80, 3), np.uint8)).resize((640, 480))
    paths = [root / str(index % 2) / f"{index}.jpg" for index in range(50 * scale)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        photo.save(path)
    return (
        partial(datasets.load_image_folder, root),
        lambda: np.array([Image.open(path).resize((64, 64)) for path in paths]),
    )


@case("make_convex_shapes, 500 images")
def convex_shapes(scale):
    return [partial(datasets.make_convex_shapes, 500 * scale, random_state=0)]


def small_network():
    layers = [cnn.Convolution(3, 32), cnn.Pooling(), cnn.Convolution(3, 32), cnn.Pooling()]
    architecture = cnn.Architecture([*layers, cnn.FullyConnected(2)], image_shape=(28, 28))
    return cnn.CNNClassifier(architecture, max_epochs=1, random_state=0)


@case("CNNClassifier.fit, an epoch of 1,000 images")
def network_fit(scale):
    X, y = datasets.make_rectangles(1000 * scale, random_state=0)
    return [partial(small_network().fit(X[:100], y[:100]).fit, X, y)]


@case("CNNClassifier.predict, 1,000 images", "a torch loop")
def network_predict(scale):
    X, y = datasets.make_rectangles(1000 * scale, random_state=0)
    model = small_network().fit(X[:100], y[:100])

    @torch.no_grad()
    def plain():
        module = model.net_.module_.eval()
        return torch.cat([module(batch) for batch in torch.tensor(X[..., None]).split(128)])

    return partial(model.predict, X), plain


@case("run_experiment, 20 runs of 3,000 evaluations")
def experiment(scale):
    problems = benchmarks.classical_suite([1, 9], n_dimensions=10)
    run = partial(benchmarks.run_experiment, verbose=0)
    return [partial(run, ["gwo", "pso"], problems, n_runs=5 * scale, max_evals=3000)]


@case("rank_sum, 7 optimizers on 10 problems", "a SciPy loop")
def rank_sum(scale):
    frame = results(scale)

    def plain():
        for _, rows in frame.groupby("problem"):
            control, *others = (values for _, values in rows.groupby("optimizer")["value"])
            for values in others:
                mannwhitneyu(control, values)

    return partial(stats.rank_sum, frame, "optimizer 0"), plain


@case("friedman", "pandas and SciPy")
def friedman(scale):
    frame = results(scale)
    return (
        partial(stats.friedman, frame),
        lambda: friedmanchisquare(*frame.pivot_table("value", "optimizer", "problem").to_numpy()),
    )


@case("summarize", "pandas")
def summarize(scale):
    frame, columns = results(scale), ["mean", "std", "median", "min", "max"]
    return (
        partial(stats.summarize, frame),
        lambda: frame.groupby(["problem", "optimizer"])["value"].agg(columns),
    )


@cache
def finished_search(scale):
    space = {"var_smoothing": loguniform(1e-9, 1), "priors": [None, [0.2, 0.3, 0.5]]}
    return search(sk_metaopt.IOOASearchCV, 100 * scale, GaussianNB(), space).fit(*table(200))


for name in ("SearchProgress", "ParameterScore", "ParameterMap", "ParameterImportance"):

    @case(f"{name}Display, 100 candidates")
    def search_plot(scale, display=getattr(plotting, f"{name}Display")):  # noqa: B008
        return [drawn(partial(display.from_search, finished_search(scale)))]


for name in ("FalseColor", "ClassMap"):

    @case(f"{name}Display", "imshow")
    def scene_plot(scale, display=getattr(plotting, f"{name}Display")):  # noqa: B008
        jobs = partial(display.from_scene, scene(scale)), partial(plt.imshow, scene(scale).labels)
        return map(drawn, jobs)


@case("CriticalDifferenceDisplay")
def rank_plot(scale):
    return [drawn(partial(plotting.CriticalDifferenceDisplay.from_results, results(scale)))]


def seconds(job, most_repeats=5):
    """The best of several calls, or of as many as start within a second."""
    times = []
    while len(times) < most_repeats and sum(times) < 1:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def print_import_times():
    for statement in (
        "import sklearn.model_selection",
        "import sk_metaopt",
        "from sk_metaopt import IOOASearchCV",
    ):
        start = partial(subprocess.run, [sys.executable, "-c", statement], check=True)
        print(f"{statement}: {min(seconds(start, 1) for _ in range(5)):.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the entry points with one of these")
    words = parser.parse_args().words
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    if not words:
        print_import_times()
    print("\n| Entry point | Usual, ms | Ten times, ms | Peer | Speed-up at each size |")
    print("|---|---|---|---|---|")
    for name, (peer, jobs) in CASES.items():
        if words and not any(word in name for word in words):
            continue
        usual, large = ([seconds(job) for job in jobs(scale)] for scale in (1, 10))
        ratios = f"{usual[1] / usual[0]:.1f}, {large[1] / large[0]:.1f}" if peer else ""
        line = f"| {name} | {1000 * usual[0]:,.1f} | {1000 * large[0]:,.1f} | {peer} | {ratios} |"
        print(line, flush=True)


if __name__ == "__main__":
    main()
