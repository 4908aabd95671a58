import hashlib
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat
from sklearn.svm import SVC

from sk_metaopt.hyperspectral import (
    EMPFeatures,
    Scene,
    _fetch,
    fetch_scene,
    load_scene,
    predict_map,
)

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
    text = header.read_text() + "\nwavelength units = nanometers\nwavelength = {1, 2, 3, 4, 5}\n"
    header.write_text(text.replace("\n", "  \r\n  ").title().replace("Envi", "ENVI"))
    scene = load_scene(header)
    assert_array_equal(scene.cube, CUBE)
    assert scene.wavelength_units == "Nanometers"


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


# What a file declares about its values.

FIELDS = np.array([[1, 2], [3, 1]]).repeat(6, axis=0).repeat(9, axis=1)[:, :17]
RNG = np.random.default_rng(1)
REFLECTANCE = (RNG.uniform(0.1, 0.6, (4, 5))[FIELDS] + RNG.normal(0, 0.01, (12, 17, 5))).round(4)
GAINS = np.array([1, 0.5, 0.25, 0.2, 1]) * 1e-4


def braces(values):
    return "{" + ", ".join(map(str, values)) + "}"


def write_cube(folder, cube, extra="", name="cube"):
    kind = {"int16": 2, "int32": 3, "float32": 4, "uint8": 1}[cube.dtype.name]
    cube.tofile(folder / f"{name}.img")
    (folder / f"{name}.hdr").write_text(
        "ENVI\nlines = {}\nsamples = {}\nbands = {}\n".format(*cube.shape)
        + f"data type = {kind}\ninterleave = bip\nbyte order = 0\n{extra}\n"
    )
    return folder / f"{name}.hdr"


def stored(scale, offset=0):
    return ((REFLECTANCE - offset) / scale).round().astype(np.int32)


def write_scaled_tiff(folder):
    with rasterio.open(write_tiff(folder / "a.tif", stored(GAINS, -0.2)), "r+") as file:
        file.scales, file.offsets = GAINS, [-0.2] * 5
    return folder / "a.tif"


SCALED = {
    "tiff": write_scaled_tiff,
    "factor": lambda f: write_cube(f, stored(1e-4), "reflectance scale factor = 10000.0"),
    "gain": lambda f: write_cube(
        f,
        stored(GAINS, 0.1),
        f"data gain values = {braces(GAINS)}\ndata offset values = {braces([0.1] * 5)}",
    ),
    "gain and factor": lambda f: write_cube(
        f, stored(2e-5), f"data gain values = {braces([0.002] * 5)}\nreflectance scale factor = 100"
    ),
    "said twice": lambda f: write_cube(
        f, stored(1e-4), f"data gain values = {braces([1e-4] * 5)}\nreflectance scale factor = 1e4"
    ),
    "reflectance before radiance": lambda f: write_cube(
        f,
        stored(GAINS, -0.1),
        f"data gain values = {braces([7] * 5)}\ndata reflectance gain values = {braces(GAINS)}\n"
        f"data reflectance offset values = {braces([-0.1] * 5)}",
    ),
}


@pytest.mark.parametrize("name", SCALED)
def test_the_same_reflectances_give_the_same_map_under_any_declared_scale(tmp_path, name):
    scene = load_scene(SCALED[name](tmp_path))
    assert_allclose(scene.cube, REFLECTANCE, atol=1e-6)
    model = SVC().fit(*Scene(REFLECTANCE, FIELDS).labelled_pixels())
    assert_array_equal(predict_map(model, scene), FIELDS)


def test_a_given_scale_replaces_the_declared_one_and_nodata_goes_by_stored_values(tmp_path):
    cube = stored(1e-4).astype(np.int16)
    cube[2, 3, 1] = -9999
    header = write_cube(tmp_path, cube, "reflectance scale factor = 1e4\ndata ignore value = -9999")
    for arguments in ({}, {"scale": GAINS, "offset": 3}, {"scale": 1}):
        scene = load_scene(header, **arguments)
        assert np.argwhere(~scene.valid).tolist() == [[2, 3]]
    assert_array_equal(scene.cube, cube, strict=True)
    with pytest.raises(ValueError, match="max_bytes"):
        load_scene(header, max_bytes=cube.nbytes)


def test_a_band_flagged_as_bad_is_left_out_with_its_nodata(tmp_path):
    cube = np.ones((20, 20, 4), np.int16) * np.arange(1, 5, dtype=np.int16)
    cube[2:, :, 1] = -9999
    extra = "data ignore value = -9999\nbbl = {1, 0.0, 1, 1.}\nwavelength = {400, 500, 600, 700}"
    header = write_cube(tmp_path, cube, extra)
    scene = load_scene(header, np.ones((20, 20)))
    assert_array_equal(scene.labelled_pixels()[0], np.tile([1, 3, 4], (400, 1)))
    assert scene.wavelengths.tolist() == [400, 600, 700]
    assert load_scene(header, bands=slice(0, 3)).wavelengths.tolist() == [400, 600]
    assert load_scene(header, bands=[0, 1]).valid.sum() == 40


def test_scenes_that_flag_different_bands_are_not_confused(tmp_path):
    cube = stored(1e-4)
    first = load_scene(write_cube(tmp_path, cube, "bbl = {0, 1, 1, 1, 1}", "a"), FIELDS)
    second = load_scene(write_cube(tmp_path, cube, "bbl = {1, 1, 0, 1, 1}", "b"))
    with pytest.raises(ValueError, match=r"lacks the bands \['band 2'\]"):
        predict_map(SVC().fit(*first.labelled_pixels()), second)


@pytest.mark.parametrize(
    "line",
    [
        "bbl = {1, 0}",
        "data gain values = {1; 2; 3; 4; 5}",
        "data offset values = {0,1, 0,1, 0,1, 0,1, 0,1}",
        "reflectance scale factor = 10,000",
    ],
)
def test_a_declaration_that_cannot_be_honoured_is_refused(tmp_path, line):
    with pytest.raises(ValueError, match=f"must give '{line.partition(' =')[0]}'"):
        load_scene(write_envi(tmp_path, extra=line))


@pytest.mark.parametrize("text", ["-3.40282e+38", "-3.4028235e38", "-3.4e38", "3.40282e+38"])
def test_the_largest_float_is_nodata_however_it_was_rounded(tmp_path, text):
    cube = REFLECTANCE.astype(np.float32)
    cube[:2] = np.sign(float(text)) * np.finfo(np.float32).max
    header = write_cube(tmp_path, cube, f"data ignore value = {text}")
    for scene in (load_scene(header), load_scene(header, scale=2), Scene(cube, nodata=float(text))):
        assert scene.valid.sum(axis=1).tolist() == [0, 0] + [17] * 10
        assert EMPFeatures(1, 0).fit_transform(scene.pixels()).std() > 1


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_any_float_nodata_is_what_gdal_masks(tmp_path):
    cube = REFLECTANCE.astype(np.float32)
    cube[1, 1], cube[2, 2] = -9999.9, np.nextafter(np.float32(-9999.9), 0)
    header = write_cube(tmp_path, cube, "data ignore value = -9999.9")
    with rasterio.open(tmp_path / "cube.img") as file:
        assert_array_equal(load_scene(header).valid, file.read_masks().all(axis=0))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_alpha_with_partial_values_is_a_mask_and_no_band(tmp_path, dtype):
    alpha = np.full((12, 17), np.iinfo(dtype).max)
    alpha[0], alpha[1:4] = 0, np.arange(3 * 17).reshape(3, 17) + 9
    rgba = np.dstack([LABELS, LABELS, LABELS, alpha]).astype(dtype)
    path = write_tiff(tmp_path / "a.tif", rgba, photometric="RGB", alpha="YES")
    scene = load_scene(path)
    assert_array_equal(scene.cube, rgba[..., :3])
    with rasterio.open(path) as file:
        assert_array_equal(scene.valid, file.dataset_mask() > 0)
    assert_array_equal(load_scene(path, bands=range(4)).cube, rgba)


def test_a_header_corrected_by_hand_beats_its_stale_sidecar(tmp_path):
    path, header = tmp_path / "a.img", tmp_path / "a.hdr"
    with rasterio.open(path, "w", "ENVI", 17, 12, 5, "EPSG:32616", GRID, "int16", -5) as file:
        file.write(np.moveaxis(CUBE, -1, 0))
        file.scales = [2] * 5
        file.update_tags(ns="ENVI", wavelength=braces([1, 2, 3, 4, 5]))
        for band in file.indexes:
            file.update_tags(band, wavelength=band)
    assert (tmp_path / "a.img.aux.xml").exists()
    text = re.sub(r"wavelength = .*", "wavelength = {5, 4, 3, 2, 1}", header.read_text())
    text = re.sub(r"data gain values = .*", f"data gain values = {braces([1] * 5)}", text)
    header.write_text(text.replace("value = -5", "value = -7").replace("500000", "600000"))
    scene = load_scene(header)
    assert (scene.wavelengths.tolist(), scene.nodata) == ([5, 4, 3, 2, 1], -7)
    assert scene.transform.c == 6e5
    assert_array_equal(scene.cube, CUBE)


def test_a_sidecar_adds_what_the_header_never_had(tmp_path):
    header = write_envi(tmp_path)
    (tmp_path / "scene.img.aux.xml").write_text(
        "<PAMDataset><PAMRasterBand band='1'><Scale>2</Scale></PAMRasterBand></PAMDataset>"
    )
    assert_array_equal(load_scene(header).cube, CUBE * [2, 1, 1, 1, 1])


def test_a_header_in_a_windows_code_page_keeps_its_numbers(tmp_path):
    header = write_envi(tmp_path, extra="bbl = {1, 1, 1, 1, 0}\nwavelength = {1, 2, 3, 4, 5}\n")
    more = "wavelength units = µm\nband names = {é, b, c, d, e}\ndescription = {été}\n"
    header.write_bytes(header.read_bytes() + more.encode("cp1252"))
    assert load_scene(header).wavelengths.tolist() == [1, 2, 3, 4]


# MATLAB files.


@pytest.mark.parametrize("name", ["mask", "height", "dsm", "length", "train_mask"])
@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_no_other_image_is_taken_for_labels(tmp_path, name, dtype):
    path, image = tmp_path / "a.mat", LABELS.astype(dtype)
    savemat(path, {"cube": CUBE, name: image})
    assert load_scene(path).labels is None
    assert_array_equal(load_scene(path, labels_variable=name).labels, image)
    savemat(path, {"cube": CUBE, name: image, "paviaU_gt": LABELS * 2})
    assert_array_equal(load_scene(path).labels, LABELS * 2)


@pytest.mark.parametrize("version", ["v5", "packed", "v7.3"])
def test_a_cube_inside_a_struct_opens(tmp_path, version):
    path = tmp_path / "a.mat"
    fields = {"Data": CUBE, "Wavelength": np.arange(5, dtype=np.int16)[None] + 400, "gt": LABELS}

    def write(**more):
        if version == "v7.3":
            write_v73(path, **{f"hsi/{name}": array for name, array in (fields | more).items()})
        else:
            savemat(path, {"hsi": fields | more | {"id": "a"}}, do_compression=version == "packed")

    write()
    scene = load_scene(path)
    assert_array_equal(scene.cube, CUBE, strict=True)
    assert_array_equal(scene.labels, LABELS)
    assert scene.wavelengths[-1] == 404
    with pytest.raises(ValueError, match="max_bytes"):
        load_scene(path, max_bytes=1000)
    write(Dark=CUBE // 2)
    with pytest.raises(ValueError, match=r"(?=.*'hsi.Data')(?=.*'hsi.Dark')"):
        load_scene(path)
    assert_array_equal(load_scene(path, variable="hsi.Dark").cube, CUBE // 2)


# Bands.


@pytest.mark.parametrize(
    ("bands", "expected"),
    [
        ([3, 0], [3, 0]),
        (range(1, 3), [1, 2]),
        (np.array([-1]), [4]),
        (slice(None, 99), [0, 1, 2, 3, 4]),
        (slice(1, None, 2), [1, 3]),
        ([True, False, False, True, False], [0, 3]),
        ([710.0, 404.0], [3, 0]),
        ([500, 800], [1, 4]),
        ([0.6], [2]),
        (slice(450.0, 700.0), [1, 2, 3]),
        (slice(450, 650), [1, 2]),
        (slice(None, 0.5), [0, 1]),
        (["red", "blue"], [2, 0]),
    ],
)
def test_bands_are_chosen_by_number_wavelength_or_name(tmp_path, bands, expected):
    extra = "wavelength = {0.4, 0.5, 0.6, 0.7, 0.8}\nband names = {blue, green, red, edge, nir}"
    scene = load_scene(write_envi(tmp_path, extra=extra), bands=bands)
    assert_array_equal(scene.cube, CUBE[..., expected])
    assert_allclose(scene.wavelengths, 0.4 + np.array(expected) / 10)


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        ([0, 5], "from 0 to 4"),
        ([1500.0], "1500 nm.*400 to 800 nm"),
        ([500.0, 501.0], "twice"),
        ([], "no band"),
        (slice(900.0, 950.0), "no band"),
        ([True, False], "2 flags"),
        (["B4"], "lacks the bands"),
        ([None], "numbers, wavelengths or names"),
    ],
)
def test_a_bad_choice_of_bands_is_named(tmp_path, bands, message):
    np.save(tmp_path / "a.npy", CUBE)
    with pytest.raises(ValueError, match=message):
        load_scene(tmp_path / "a.npy", bands=bands, wavelengths=range(400, 900, 100))


def test_only_the_chosen_bands_count_against_the_size_limit(tmp_path):
    scene = load_scene(write_tiff(tmp_path / "a.tif"), bands=[1], max_bytes=CUBE.nbytes / 5)
    assert_array_equal(scene.cube, CUBE[..., [1]])
    with pytest.raises(ValueError, match="the scene has none"):
        load_scene(tmp_path / "a.tif", bands=[550.0])


def write_bands(folder, product, cube, **options):
    names = ["B1", "B2", "B4", "B8", "B11"]
    return [
        write_tiff(folder / f"{product}_SR_{name}.TIF", cube[..., [band]], **options)
        for band, name in enumerate(names)
    ]


def test_a_file_for_each_band_makes_one_scene(tmp_path):
    cube = stored(1e-4).astype(np.uint16)
    cube[0, 0, 2] = 0
    files = write_bands(tmp_path, "LC09_20240101", cube, nodata=0)
    for given in (files, tmp_path.glob("*.TIF"), set(files)):
        scene = load_scene(given, FIELDS)
        assert_array_equal(scene.cube, cube, strict=True)
    assert scene.band_names == ["B1", "B2", "B4", "B8", "B11"]
    assert (scene.crs.to_epsg(), scene.transform) == (32616, GRID)
    assert np.argwhere(~scene.valid).tolist() == [[0, 0]]
    scaled = load_scene(files, bands=["B8", "B4"], scale=1e-4)
    assert_allclose(scaled.pixels(), REFLECTANCE[..., [3, 2]][scene.valid], atol=1e-6)
    later = load_scene(write_bands(tmp_path, "LC08_20250101", cube, nodata=0)[::-1])
    class_map = predict_map(SVC().fit(*scene.labelled_pixels()), later)
    assert_array_equal(class_map, FIELDS * scene.valid)


def test_band_files_keep_their_own_type_nodata_and_scale(tmp_path):
    first = write_tiff(tmp_path / "red.tif", LABELS[..., None], nodata=3)
    second = write_tiff(tmp_path / "infrared.tif", CUBE[..., :2], nodata=CUBE[0, 0, 1])
    with rasterio.open(second, "r+") as file:
        file.scales = 0.5, 2
    scene = load_scene([first, second])
    valid = (LABELS != 3) & (CUBE[..., 1] != CUBE[0, 0, 1])
    assert_array_equal(scene.valid, valid)
    assert_array_equal(scene.pixels(), np.dstack([LABELS, CUBE[..., :2] * [0.5, 2]])[valid])


def test_sentinel_bands_open_and_those_on_another_grid_are_named(tmp_path):
    files = []
    for name, step in (("B02_10m", 1), ("B8A_20m", 2), ("B04_10m", 1)):
        files.append(tmp_path / f"T16SEG_20240101_{name}.jp2")
        band, grid = LABELS[::step, ::step], rasterio.Affine(30 * step, 0, 5e5, 0, -30 * step, 4e6)
        size = band.shape[::-1]
        options = {"reversible": "YES", "quality": 100}
        with rasterio.open(
            files[-1], "w", "JP2OpenJPEG", *size, 1, "EPSG:32616", grid, "uint16", **options
        ) as file:
            file.write(band, 1)
    with pytest.raises(ValueError, match=r"different grids.*B02.*side 30.*B8A.*side 60"):
        load_scene(files)
    assert_array_equal(load_scene(files, bands=["B02", "B04"]).cube, np.dstack([LABELS] * 2))
    shifted = write_tiff(tmp_path / "b.tif", CUBE, rasterio.Affine(30, 0, 5e5 + 15, 0, -30, 4e6))
    with pytest.raises(ValueError, match="different grids"):
        load_scene([files[0], shifted])
