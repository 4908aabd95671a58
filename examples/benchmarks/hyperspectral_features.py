"""Time and memory of EMPFeatures and predict_map, against plain scikit-learn and scikit-image.

    python examples/benchmarks/hyperspectral_features.py features
    python examples/benchmarks/hyperspectral_features.py map
    python examples/benchmarks/hyperspectral_features.py from-files

The cubes are generated. Memory is the peak that tracemalloc sees beyond the cube, result
included; from-files gives the growth of the process instead, on Linux.
"""

import argparse
import resource
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from skimage.morphology import closing, disk, opening
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sk_metaopt.hyperspectral import (
    EMPFeatures,
    RandomPixelSplit,
    Scene,
    SpatialVote,
    load_scene,
    predict_map,
    save_map,
)

PAVIA = (610, 340, 103)


def make_scene(shape):
    """Square fields of nine similar materials under noise, written row by row."""
    rows, columns, bands = shape
    rng = np.random.default_rng(0)
    fields = rng.integers(1, 10, (rows // 20 + 1, columns // 20 + 1), dtype=np.uint8)
    labels = fields.repeat(20, axis=0).repeat(20, axis=1)[:rows, :columns]
    materials = 3000 + rng.normal(0, 12, (10, bands)).cumsum(axis=1)
    cube = np.empty(shape, np.uint16)
    for row in range(rows):
        cube[row] = materials[labels[row]] + 300 * rng.standard_normal((columns, bands), np.float32)
    return Scene(cube, labels)


def plain_features(cube, dtype):
    rows, columns, bands = cube.shape
    scaled = StandardScaler(copy=False).fit_transform(cube.reshape(-1, bands).astype(dtype))
    components = PCA(30, copy=False).fit_transform(scaled).reshape(rows, columns, -1)
    del scaled
    layers = []
    for k in range(3):
        image = np.ascontiguousarray(components[..., k])
        layers.append(image)
        for radius in (2, 4, 6):
            layers += [opening(image, disk(radius)), closing(image, disk(radius))]
    return np.dstack([components, *layers])


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare_features(repeats):
    stored = make_scene(PAVIA).cube
    error = np.abs(EMPFeatures().fit_transform(stored) - plain_features(stored, float)).max()
    print(f"largest difference between the two results: {error:.1e}")
    cubes = {
        "uint16": stored,
        "uint16, MATLAB order": np.asfortranarray(stored),
        "float64": stored.astype(float),
    }
    for name, cube in cubes.items():
        ways = {
            "EMPFeatures": partial(EMPFeatures().fit_transform, cube),
            "plain, float64": partial(plain_features, cube, np.float64),
            "plain, float32": partial(plain_features, cube, np.float32),
        }
        times = np.median([[seconds(way) for way in ways.values()] for _ in range(repeats)], axis=0)
        peaks = [peak_megabytes(way) for way in ways.values()]
        print(name)
        for way, taken, peak in zip(ways, times, peaks, strict=True):
            print(
                f"  {way:15} {taken:6.3f} s ({taken / times[0]:4.1f}x)"
                f" {peak:5.0f} MB ({peak / peaks[0]:3.1f}x)"
            )


def fit(scene):
    """Train on as many pixels as a tenth of Pavia University's labels."""
    X, y = scene.labelled_pixels()
    train, _ = next(RandomPixelSplit(train_size=475).split(X, y))
    model = make_pipeline(EMPFeatures(), StandardScaler(), SVC(C=10)).fit(X[train], y[train])
    print(f"{scene}, {len(model[-1].support_)} support vectors")
    return model


def compare_maps():
    scene = make_scene(PAVIA)
    model, maps = fit(scene), []
    ours = seconds(lambda: maps.append(predict_map(model, scene).ravel()))
    plain = seconds(lambda: maps.append(model.predict(scene.pixels())))
    print(f"predict_map {ours:.2f} s, model.predict {plain:.2f} s ({plain / ours:.1f}x)")
    print(f"pixels that differ: {np.count_nonzero(maps[0] != maps[1])}")


def write_files(folder, shape, n_polygons):
    """A GeoTIFF, and a GeoPackage in longitude and latitude that outlines some of its fields."""
    import pyogrio.raw
    import rasterio.warp
    import shapely

    scene, (rows, columns, bands) = make_scene(shape), shape
    crs, grid = "EPSG:32632", rasterio.Affine(1, 0, 5e5, 0, -1, 5e6)
    with rasterio.open(
        folder / "cube.tif", "w", "GTiff", columns, rows, bands, crs, grid, "uint16"
    ) as file:
        file.write(np.moveaxis(scene.cube, -1, 0))
    fields = np.random.default_rng(0).permutation((rows // 20) * (columns // 20))[:n_polygons]
    row, column = 20 * np.array(np.divmod(fields, columns // 20)) + 10
    polygons = shapely.transform(
        shapely.buffer(shapely.points(5e5 + column, 5e6 - row), 8),
        lambda points: np.transpose(rasterio.warp.transform(crs, "EPSG:4326", *points.T)),
    )
    crops = np.array([f"crop {label}" for label in scene.labels[row, column]], object)
    pyogrio.raw.write(
        folder / "fields.gpkg",
        shapely.to_wkb(polygons),
        [crops],
        ["crop"],
        crs="EPSG:4326",
        geometry_type="Polygon",
    )


def files_to_map(folder):
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    scene = load_scene(folder / "cube.tif", folder / "fields.gpkg", label_field="crop")
    loaded = time.process_time()
    X, y = scene.labelled_pixels()
    train, _ = next(RandomPixelSplit(train_size=475).split(X, y))
    model = SpatialVote(make_pipeline(EMPFeatures(), StandardScaler(), SVC(C=10)))
    save_map(folder / "map.tif", predict_map(model.fit(X[train], y[train]), scene), scene)
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / 1e6
    return (
        f"{scene}, {scene.groups.max()} polygons, cube {scene.cube.nbytes / 1e6:.0f} MB: "
        f"{time.process_time() - start:.1f} s of processor time, {loaded - start:.1f} s to load, "
        f"process grew by {growth:.0f} MB"
    )


def from_files():
    for shape, n_polygons in ((PAVIA, 500), ((1930, 1075, 103), 5000)):
        # A process for each step, so that neither inherits the other's peak of memory.
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
        ):
            pool.submit(write_files, Path(folder), shape, n_polygons).result()
            print(pool.submit(files_to_map, Path(folder)).result())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["features", "map", "from-files"])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.what == "features":
        compare_features(arguments.repeats)
    elif arguments.what == "map":
        compare_maps()
    else:
        from_files()
