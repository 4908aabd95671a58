import hashlib
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import loadmat, savemat

from sk_metaopt.hyperspectral import _fetch, fetch_scene, load_scene

h5py = pytest.importorskip("h5py")
rasterio = pytest.importorskip("rasterio")

CUBE = np.random.default_rng(0).integers(-32768, 32768, (12, 17, 5)).astype(np.int16)
LABELS = np.arange(12 * 17, dtype=np.uint8).reshape(12, 17) % 4
GRID = rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)


def write_envi(folder, interleave="bsq", order=0, extra="", data="scene.img", header="scene.hdr"):
    axes = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave.lower()]
    (folder / data).write_bytes(
        b"skipped" + CUBE.transpose(axes).astype("<>"[order] + "i2").tobytes()
    )
    (folder / header).write_text(
        "ENVI\nsamples = 17\nlines = 12\nbands = 5\nheader offset = 7\ndata type = 2\n"
        f"interleave = {interleave}\nbyte order = {order}\n{extra}"
    )
    return folder / header


def write_tiff(path, cube=CUBE, transform=GRID, **options):
    rows, columns, count = cube.shape
    with rasterio.open(
        path, "w", "GTiff", columns, rows, count, "EPSG:32616", transform, cube.dtype, **options
    ) as file:
        file.write(np.moveaxis(cube, -1, 0))
    return path


def write_lan(path):
    header = b"HEAD74" + np.array([2, 5, 0, 0, 0], "<i2").tobytes()
    header += np.array([17, 12], "<i4").tobytes()
    path.write_bytes(header.ljust(128, b"\0") + CUBE.transpose(0, 2, 1).astype("<i2").tobytes())


def write_v73(path, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = array.T
            file[name].attrs["MATLAB_class"] = np.bytes_(array.dtype.name)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "v5.mat": lambda path: savemat(path, {"cube": CUBE, "note": "text"}),
    "packed.MAT": lambda path: savemat(path, {"cube": CUBE}, do_compression=True),
    "v73.mat": lambda path: write_v73(path, cube=CUBE),
    "scene.npy": lambda path: np.save(path, CUBE),
    "scene.lan": write_lan,
    "plain.tif": write_tiff,
    "tiled.TIFF": lambda path: write_tiff(path, tiled=True, compress="lzw", interleave="band"),
    "scene.img": lambda path: write_envi(path.parent),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_read_exactly(tmp_path, name):
    WRITERS[name](tmp_path / name)
    scene = load_scene(str(tmp_path / name), LABELS)
    assert_array_equal(scene.cube, CUBE, strict=True)
    assert (scene.crs is not None) == (".tif" in name.lower())


@pytest.mark.parametrize("kept", [0, 0.05, 0.6, 0.98])
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused(tmp_path, name, kept):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"{name} is truncated"):
        load_scene(path)


@pytest.mark.parametrize("name", WRITERS)
def test_the_size_limit_holds_for_each_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    with pytest.raises(ValueError, match="max_bytes"):
        load_scene(tmp_path / name, max_bytes=CUBE.nbytes - 1)


def test_absurd_headers_are_refused(tmp_path):
    header = write_envi(tmp_path)
    header.write_text(header.read_text().replace("= 17", "= 900000").replace("= 12", "= 900000"))
    with (tmp_path / "huge.npy").open("wb") as file:
        claim = {"descr": "<f8", "fortran_order": False, "shape": (10**5,) * 3}
        np.lib.format.write_array_header_1_0(file, claim)
    write_v73(tmp_path / "huge.mat")
    with h5py.File(tmp_path / "huge.mat", "r+") as file:
        dataset = file.create_dataset("cube", (10**5,) * 3, "f8", chunks=True)
        dataset.attrs["MATLAB_class"] = np.bytes_("double")
    for name in ("scene.hdr", "huge.npy", "huge.mat"):
        with pytest.raises(ValueError, match=r"claims a size|greater than file size"):
            load_scene(tmp_path / name)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("interleave", ["bsq", "bil", "BIP"])
def test_envi_layouts(tmp_path, interleave, order):
    assert_array_equal(load_scene(write_envi(tmp_path, interleave, order)).cube, CUBE)


@pytest.mark.parametrize(
    ("data", "header"),
    [("a", "a.hdr"), ("a.b.dat", "a.b.hdr"), ("a.rfl", "a.rfl.hdr"), ("A [1].IMG", "A [1].HDR")],
)
def test_envi_opens_by_either_file(tmp_path, data, header):
    write_envi(tmp_path, data=data, header=header)
    for name in (data, header):
        assert_array_equal(load_scene(tmp_path / name).cube, CUBE)


def test_envi_metadata_is_kept(tmp_path):
    extra = (
        f"data ignore value = {CUBE[2, 3, 0]}\nwavelength units = Micrometers\n"
        "wavelength = {0.4, 0.5,\n 0.6, 0.7, 0.8}\n"
        "map info = {UTM, 1, 1, 500000, 4000000, 30, 30, 16, North, WGS-84}\n"
    )
    scene = load_scene(write_envi(tmp_path, extra=extra))
    assert scene.wavelengths.tolist() == [0.4, 0.5, 0.6, 0.7, 0.8]
    assert scene.wavelength_units == "Micrometers"
    assert np.argwhere(~scene.valid).tolist() == [[2, 3]]
    assert (scene.crs.to_epsg(), scene.transform) == (32616, GRID)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("data type = 2", "data type = 1", "too long"),
        ("data type = 2\n", "", "data type"),
        ("interleave = bsq", "interleave = rows", "interleave"),
        ("interleave = bsq\n", "", "interleave"),
        ("byte order = 0", "byte order = big", "byte order"),
        ("byte order = 0", "byte  order = 1", "odd spaces in 'byte  order'"),
        ("ENVI", "\ufeffENVI", "byte-order mark"),
        ("byte order = 0", "byte order = 0\ndata ignore value = -9,999", "one plain number"),
        ("byte order = 0", "byte order = 0\ndata ignore value = {-9999}", "one plain number"),
    ],
)
def test_an_envi_header_that_would_be_misread_is_refused(tmp_path, old, new, message):
    header = write_envi(tmp_path)
    header.write_text(header.read_text().replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        load_scene(header)


def test_envi_wavelengths_that_cannot_be_read_are_reported(tmp_path):
    header = write_envi(tmp_path, extra="wavelength = {0.4; 0.5; 0.6; 0.7; 0.8}\n")
    with pytest.warns(UserWarning, match="not 5 numbers"):
        scene = load_scene(header)
    assert scene.wavelengths is None
    assert_array_equal(scene.cube, CUBE)


def test_an_indented_envi_header_keeps_its_meaning(tmp_path):
    header = write_envi(tmp_path, "bil", order=1)
    header.write_text(header.read_text().replace("\n", "  \r\n  ").title().replace("Envi", "ENVI"))
    assert_array_equal(load_scene(header).cube, CUBE)


def test_envi_files_without_their_partner_are_named(tmp_path):
    header = write_envi(tmp_path)
    (tmp_path / "scene.raw").write_bytes(b"")
    with pytest.raises(ValueError, match=r"scene\.img, scene\.raw"):
        load_scene(header)
    header.rename(tmp_path / "other.hdr")
    with pytest.raises(FileNotFoundError, match="no data file"):
        load_scene(tmp_path / "other.hdr")
    with pytest.raises(ValueError, match="no ENVI header"):
        load_scene(tmp_path / "scene.img")


@pytest.mark.parametrize("write", [lambda path, **arrays: savemat(path, arrays), write_v73])
def test_several_matlab_candidates_are_listed(tmp_path, write):
    path, wavelengths = tmp_path / "a.mat", np.arange(5, dtype=np.int16)[None]
    write(path, raw=CUBE, clean=CUBE // 2, train=LABELS, test=LABELS * 2, wavelengths=wavelengths)
    with pytest.raises(ValueError, match=r"(?=.*'raw')(?=.*'clean').* variable="):
        load_scene(path)
    with pytest.raises(ValueError, match=r"(?=.*'train')(?=.*'test').* labels_variable="):
        load_scene(path, variable="clean")
    with pytest.raises(ValueError, match="no numeric array 'cube'"):
        load_scene(path, variable="cube")
    scene = load_scene(path, variable="clean", labels_variable="test")
    assert_array_equal(scene.cube, CUBE // 2)
    assert_array_equal(scene.labels, LABELS * 2)
    assert scene.wavelengths.tolist() == [0, 1, 2, 3, 4]


def test_a_label_files_nodata_is_unlabelled_and_its_grid_must_match(tmp_path):
    cube = write_tiff(tmp_path / "cube.tif")
    labels = write_tiff(tmp_path / "gt.tif", LABELS[..., None], nodata=3)
    assert load_scene(cube, labels).classes.tolist() == [1, 2]
    write_tiff(labels, LABELS[..., None], rasterio.Affine(30, 0, 5e5 + 60, 0, -30, 4e6))
    with pytest.raises(ValueError, match="other ground"):
        load_scene(cube, labels)
    write_tiff(labels, LABELS[1:, :, None], nodata=3)
    with pytest.raises(ValueError, match=r"\(11, 17\).*\(12, 17\)"):
        load_scene(cube, labels)


def test_geotiff_masks_mark_invalid_pixels(tmp_path):
    rgba = np.dstack([LABELS, LABELS, LABELS, (LABELS > 0) * np.uint8(255)])
    with_alpha = load_scene(write_tiff(tmp_path / "a.tif", rgba, photometric="RGB", alpha="YES"))
    assert with_alpha.shape[2] == 3
    with rasterio.open(write_tiff(tmp_path / "b.tif"), "r+") as file:
        file.write_mask(LABELS > 0)
    for scene in (with_alpha, load_scene(tmp_path / "b.tif")):
        assert_array_equal(scene.valid, LABELS > 0)


def test_a_fourth_band_that_gdal_calls_alpha_is_kept(tmp_path):
    cube = CUBE[..., :4].astype(np.uint8)
    cube[0, 0, 3] = 0
    scene = load_scene(write_tiff(tmp_path / "rgb_nir.tif", cube))
    assert_array_equal(scene.cube, cube)
    assert scene.valid.all()


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[[{}]]]), allow_pickle=True)
    with pytest.raises(ValueError, match="objects"):
        load_scene(tmp_path / "a.npy")


def test_the_sample_formats_open_correctly(shared_data):
    folder = shared_data / "hyperspectral"
    crop = loadmat(folder / "SalinasA_corrected.mat")["salinasA_corrected"][20:50, 20:65]
    scenes = {path.name: load_scene(path) for path in (folder / "formats").iterdir()}
    crops = [scene for name, scene in scenes.items() if name.startswith("salinasA")]
    assert len(crops) == 9
    for scene in crops:
        assert_array_equal(scene.cube, crop)
    assert np.count_nonzero(scenes["salinasA_crop_v73.mat"].labels) == 1020
    raw = np.fromfile(folder / "formats" / "corn-kernel-hyperspectral.raw", "<u2")
    corn = scenes["corn-kernel-hyperspectral.hdr"]
    assert_array_equal(corn.cube, raw.reshape(31, 580, 43).transpose(0, 2, 1))
    assert corn.wavelengths[[0, -1]].tolist() == [366.551, 1048.421]
    landsat = scenes["L7_ETMs.tif"]
    assert (landsat.shape, landsat.crs.to_epsg()) == ((352, 349, 6), 31985)
    pines = load_scene(folder / "Indian_pines_corrected.mat", folder / "formats" / "92AV3GT.GIS")
    assert (pines.labels != loadmat(folder / "Indian_pines_gt.mat")["indian_pines_gt"]).sum() == 395


@pytest.mark.parametrize(
    ("name", "files", "second_class"),
    [
        ("pavia_university", ("PaviaU.mat", "PaviaU_gt.mat"), "Meadows"),
        ("Indian Pines", ("Indian_pines_corrected.mat", "Indian_pines_gt.mat"), "Corn-notill"),
        ("salinas", ("Salinas_corrected.mat", "Salinas_gt.mat"), "Brocoli_green_weeds_2"),
    ],
)
def test_fetching_downloads_once(server, tmp_path, monkeypatch, name, files, second_class):
    for file, array in zip(files, (CUBE, LABELS), strict=True):
        savemat(server.folder / file, {"array": array})
        digest = hashlib.sha256((server.folder / file).read_bytes()).hexdigest()
        monkeypatch.setitem(_fetch._SHA256, file, digest)
    for _ in range(2):
        scene = fetch_scene(name, data_home=tmp_path, mirrors=[server.url])
    assert len(server.requests) == 2
    assert_array_equal(scene.cube, CUBE)
    assert_array_equal(scene.labels, LABELS)
    assert scene.class_names[2] == second_class


def test_the_published_files_pass_their_hashes(server, tmp_path, shared_data):
    (server.folder / "data").symlink_to(shared_data / "hyperspectral")
    scene = fetch_scene("salinas_a", data_home=tmp_path, mirrors=[server.url + "data"])
    assert (scene.shape, scene.classes.tolist()) == ((83, 86, 204), [1, 10, 11, 12, 13, 14])


def test_a_failed_fetch_says_where_both_files_go(server, tmp_path):
    paths = [re.escape(str(tmp_path / "scenes" / name)) for name in ("PaviaU.mat", "PaviaU_gt.mat")]
    with pytest.raises(OSError, match="(?s:.*)".join(paths)):
        fetch_scene("pavia_university", data_home=tmp_path, mirrors=[server.url])
    with pytest.raises(ValueError, match="Choose from: indian_pines"):
        fetch_scene("mars", data_home=tmp_path, mirrors=[server.url])
