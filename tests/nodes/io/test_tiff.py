import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from aflakpy import COLOUR_AXIS, AflakError, AflakWarning, LinearAxis
from aflakpy_nodes import io as nodes
from tests.support.agreement import assert_agree
from tests.support.files import file

PLANES = np.random.default_rng(0).integers(1, 65535, (5, 6, 8), dtype=np.uint16)
PHOTOGRAPH = Image.fromarray(np.moveaxis(PLANES[:3] >> 8, 0, -1).astype(np.uint8))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def read(path, **settings):
    """With the top row first, as the file has it."""
    return nodes.read_image(file(path), **settings).data[..., ::-1, :]


def planes_of(picture):
    return np.moveaxis(np.asarray(picture), -1, 0)


@pytest.mark.parametrize("bands", [2, 3, 4, 5])
@pytest.mark.parametrize("layout", ["contig", "separate"])
@pytest.mark.parametrize("more", [{}, {"metadata": None, "tile": (16, 16), "byteorder": ">"}])
def test_every_band_is_read_and_none_is_taken_for_colour_or_alpha(path, bands, layout, more):
    planes = PLANES[:bands].copy()
    planes[-1, 0, 0] = 0
    stored = planes if layout == "separate" else np.moveaxis(planes, 0, -1)
    tifffile.imwrite(path, stored, photometric="minisblack", planarconfig=layout, **more)
    assert_agree(read(path), planes)
    assert nodes.read_image(file(path)).axes[0].name == "Band"


def test_bands_after_rgb_are_kept_and_only_alpha_blanks(path):
    planes = PLANES.copy()
    planes[3, 0, 0], planes[4], planes[4, 1, 1] = 0, 65535, 0
    meanings = ["unspecified", "unassalpha"]
    tifffile.imwrite(
        path, planes, photometric="rgb", planarconfig="separate", extrasamples=meanings
    )
    assert_agree(read(path), np.where(planes[4] == 0, np.nan, planes[:4]))
    assert_agree(read(path, alpha=True), planes)
    assert nodes.read_image(file(path), alpha=True).axes[0].labels == (*"RGB", "Band 4", "Alpha")


def test_colour_that_was_multiplied_by_its_alpha_is_restored(path):
    stored = np.uint8([[[20, 10, 40, 51], [7, 8, 9, 255]]])
    tifffile.imwrite(path, stored, photometric="rgb", extrasamples=["assocalpha"])
    with pytest.warns(AflakWarning, match="partly transparent"):
        assert_agree(read(path)[:, 0].T, [[100, 50, 200], [7, 8, 9]], rtol=1e-6)


@pytest.mark.parametrize("metadata", [{}, None])
def test_appended_pages_keep_their_order_however_each_is_stored(path, metadata):
    for number, plane in enumerate(PLANES):
        compression = "zlib" if number % 2 else None
        tifffile.imwrite(path, plane, append=True, compression=compression, metadata=metadata)
    assert_agree(read(path), PLANES)


def test_stacks_of_unequal_depth_are_joined(path):
    for stack in PLANES[:2], PLANES[2:]:
        tifffile.imwrite(path, stack, append=True, photometric="minisblack")
    assert_agree(read(path), PLANES)


@pytest.mark.parametrize("mode", ["P", "RGB"])
def test_pillow_s_pages_of_colour(path, mode):
    pages = [
        page.convert(mode, palette=Image.Palette.ADAPTIVE)
        for page in (PHOTOGRAPH, PHOTOGRAPH.point(lambda v: v // 2))
    ]
    pages[0].save(path, save_all=True, append_images=pages[1:])
    assert_agree(read(path), [planes_of(page.convert("RGB")) for page in pages])
    assert nodes.read_image(file(path)).axes[1] == COLOUR_AXIS


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_microscope_s_axes_are_named(path, kind):
    stack = np.arange(2 * 3 * 4 * 30, dtype=np.float32).reshape(2, 3, 4, 5, 6)
    tifffile.imwrite(
        path, stack, metadata={"axes": "TZCYX"}, photometric="minisblack", **{kind: True}
    )
    assert_agree(read(path), stack)
    assert [a.name for a in nodes.read_image(file(path)).axes[:3]] == ["Time", "Depth", "Channel"]


def test_channels_that_were_saved_last_come_first(path):
    tifffile.imwrite(path, np.moveaxis(PLANES, 0, -1), metadata={"axes": "YXC"})
    assert_agree(read(path), PLANES)


def test_pages_of_another_size_are_named_and_can_be_chosen(path):
    for plane in PLANES[0], PLANES[1, :3, :4], PLANES[2]:
        tifffile.imwrite(path, plane, append=True, metadata=None)
    with pytest.warns(AflakWarning, match=r"2 series.*\(8 x 6, 4 x 3\)"):
        found = read(path), read(path, series=2)
    assert_agree(found[0], PLANES[[0, 2]])
    assert_agree(found[1], PLANES[1, :3, :4])
    with pytest.raises(AflakError, match="none is number 3"):
        read(path, series=3)


def test_a_preview_is_no_page_and_a_mask_blanks(path):
    is_shown = PLANES[1] > 9000
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(PLANES[0, ::2, ::2], subfiletype=1, metadata=None)
        tiff.write(PLANES[0], metadata=None)
        tiff.write(is_shown, subfiletype=4, photometric="mask", metadata=None)
    assert_agree(read(path), np.where(is_shown, PLANES[0], np.nan))


@pytest.mark.parametrize(
    ("dtype", "stored", "text"),
    [
        ("i2", -9999, "-9999"),
        ("u1", 0, "0"),
        ("f4", -9999.9, "-9999.9"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.nan, "nan"),
        ("f2", np.inf, ""),
    ],
)
def test_no_data_is_blank(path, dtype, stored, text):
    tags = [(42113, "s", 0, text)] if text else []
    tifffile.imwrite(path, np.array([[stored, 7]], dtype), extratags=tags)
    assert_agree(read(path), [[np.nan, 7]])


def test_a_pure_colour_is_no_gap(path):
    tifffile.imwrite(path, np.uint8([[[0, 0, 0], [9, 0, 0]]]), extratags=[(42113, "s", 0, "0")])
    assert_agree(read(path)[:, 0].T, [[np.nan] * 3, [9, 0, 0]])


def test_map_coordinates_are_not_left_out_in_silence(path):
    tifffile.imwrite(path, PLANES[0], extratags=[(33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))])
    with pytest.warns(AflakWarning, match="GeoTIFF"):
        assert_agree(read(path), PLANES[0])


def test_white_is_zero_looks_as_it_does_in_pillow(path):
    tifffile.imwrite(path, np.asarray(PHOTOGRAPH)[..., 0], photometric="miniswhite")
    with Image.open(path) as theirs, pytest.warns(AflakWarning, match="white as 0"):
        assert_agree(read(path), theirs)


def test_an_array_of_booleans_stays_as_it_was_saved(path):
    tifffile.imwrite(path, PLANES[0] > 30000)
    with pytest.warns(AflakWarning, match="read as stored"):
        assert_agree(read(path), PLANES[0] > 30000)


@pytest.mark.filterwarnings("ignore:.*is in CMYK")
@pytest.mark.parametrize(
    ("mode", "compression"),
    [("CMYK", None), ("CMYK", "tiff_lzw"), ("YCbCr", None), ("YCbCr", "jpeg"), ("RGB", "jpeg")],
)
def test_other_colour_spaces_become_rgb_as_in_pillow(path, mode, compression):
    stored = np.moveaxis(PLANES[: 4 if mode == "CMYK" else 3] >> 8, 0, -1).astype(np.uint8)
    theirs = Image.frombytes(mode, PHOTOGRAPH.size, stored.tobytes())
    theirs.save(path, compression=compression)
    if compression == "jpeg":
        with Image.open(path) as lossy:
            theirs = lossy.convert("RGB")
    assert_agree(read(path), planes_of(theirs.convert("RGB")), atol=1.5)


def test_a_scanned_page_of_one_bit(path):
    page = Image.fromarray(PLANES[0] > 30000)
    page.save(path, compression="group4")
    assert_agree(read(path), page)


@pytest.mark.parametrize(
    "options", [{}, {"metadata": None}, {"imagej": True}, {"ome": True}, {"compression": "lzw"}]
)
def test_a_stack_cut_short_anywhere_is_refused_or_whole(path, options):
    tifffile.imwrite(path, PLANES, photometric="minisblack", **options)
    content, refusals = path.read_bytes(), 0
    for length in range(8, len(content), 23):
        path.write_bytes(content[:length])
        try:
            assert_agree(read(path), PLANES)
        except AflakError:
            refusals += 1
    assert refusals >= PLANES.nbytes // 23


def test_complex_numbers_are_refused(path):
    tifffile.imwrite(path, PLANES[0].astype("c8"))
    with pytest.raises(AflakError, match="not real numbers"):
        read(path)


def test_one_odd_page_in_a_long_stack_is_found(path):
    for number in range(12):
        tifffile.imwrite(path, PLANES[0, :, : 3 if number == 4 else 8], append=True, metadata=None)
    with pytest.warns(AflakWarning, match="2 series"):
        assert_agree(read(path), [PLANES[0]] * 11)


@pytest.mark.parametrize("compression", [None, "deflate"])
@pytest.mark.parametrize("bands", [1, 3])
def test_lerc_s_own_mask_blanks(path, bands, compression):
    planes = np.where(PLANES[4] > 20000, PLANES[:bands], np.nan).astype("f4")
    is_valid, strips = PLANES[4] > 20000, []
    stored = np.nan_to_num(np.dstack(planes)).squeeze()
    for rows in slice(4), slice(4, None):
        options = {"masks": is_valid[rows], "compression": compression}
        strips.append(imagecodecs.lerc_encode(stored[rows], **options))
    layout = {"shape": stored.shape, "dtype": "f4", "rowsperstrip": 4}
    photometric = "rgb" if bands == 3 else None
    tifffile.imwrite(path, iter(strips), photometric=photometric, compression="lerc", **layout)
    assert_agree(read(path), planes.squeeze())


@pytest.mark.parametrize("text", ["-9999", "-9999.9", "-3.4028234663852886e+38"])
def test_a_tile_that_a_sparse_file_lacks_is_blank(path, text):
    tiles, tags = iter([np.ones((16, 16), "f4"), None]), [(42113, "s", 0, text)]
    tifffile.imwrite(path, tiles, shape=(16, 32), dtype="f4", tile=(16, 16), extratags=tags)
    assert_agree(read(path), [[1] * 16 + [np.nan] * 16] * 16)


def test_jpeg_with_a_plane_to_a_colour(path):
    planes = np.full((3, 16, 16), np.uint8([10, 100, 200])[:, None, None])
    strips = (imagecodecs.jpeg8_encode(plane) for plane in planes)
    bare = (strip[:2] + strip[20:] for strip in strips)  # libtiff writes no JFIF marker
    layout = {"shape": planes.shape, "dtype": "u1", "planarconfig": "separate"}
    tifffile.imwrite(path, bare, photometric="rgb", compression="jpeg", **layout)
    assert_agree(read(path), planes, atol=1)


@pytest.mark.parametrize("photometric", ["palette", "miniswhite"])
def test_imagej_s_lookup_table_leaves_its_measurements_alone(path, photometric):
    counts = (PLANES[0] >> 8).astype("u1")
    table = np.resize(PLANES, (3, 256)) if photometric == "palette" else None
    about = {"description": "ImageJ=1.54f\n", "metadata": None}
    tifffile.imwrite(path, counts, photometric=photometric, colormap=table, **about)
    with pytest.warns(AflakWarning, match="lookup table"):
        assert_agree(read(path), counts)


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}, "0.25 um wide"),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.65}}, "0.65 µm wide"),
        ({"imagej": True, "metadata": {"cf": 0, "c0": -32768, "c1": 1}}, "calibration"),
    ],
)
def test_a_microscope_s_calibration_is_not_left_out_in_silence(path, options, note):
    tifffile.imwrite(path, PLANES[0], **options)
    with pytest.warns(AflakWarning, match=note):
        assert_agree(read(path), PLANES[0])


@pytest.mark.parametrize(("name", "note"), [("a.tif.msk", "a mask"), ("a.tfw", "coordinates")])
def test_what_a_gis_keeps_beside_a_file_is_mentioned(path, name, note):
    tifffile.imwrite(path, PLANES[0])
    path.with_name(name).touch()
    with pytest.warns(AflakWarning, match=note):
        assert_agree(read(path), PLANES[0])


def test_a_fax_is_black_on_white_with_no_warning(path):
    tifffile.imwrite(path, PLANES[0] > 30000, photometric="miniswhite", metadata=None)
    with Image.open(path) as theirs:
        assert_agree(read(path), theirs)


def test_the_disputed_byte_order_of_24_bits_is_mentioned(path):
    tifffile.imwrite(path, np.uint8([[1, 2, 3]]), metadata=None, byteorder="<")
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(1)
        tiff.pages[0].tags["BitsPerSample"].overwrite(24)
    with pytest.warns(AflakWarning, match="high byte first"):
        assert_agree(read(path), [[0x010203]])


@pytest.mark.parametrize(
    ("kind", "metadata", "axis"),
    [
        ("imagej", {"axes": "TYX", "finterval": 0.5}, ("Time", "s", 0, 0.5)),
        ("imagej", {"axes": "TYX", "finterval": 2, "tunit": "min"}, ("Time", "min", 0, 2)),
        ("imagej", {"axes": "TYX", "finterval": 0, "fps": 7}, ("Time",)),
        ("imagej", {"axes": "ZYX", "spacing": 0.2, "zunit": r"\u00B5m"}, ("Depth", "um", 0, 0.2)),
        ("imagej", {"axes": "ZYX", "spacing": 3, "unit": "pixel"}, ("Depth",)),
        ("ome", {"axes": "ZYX", "PhysicalSizeZ": 1.5}, ("Depth", "um", 0, 1.5)),
        (
            "ome",
            {"axes": "TYX", "TimeIncrement": 9, "TimeIncrementUnit": "ms"},
            ("Time", "ms", 0, 9),
        ),
    ],
)
def test_frames_and_slices_are_as_far_apart_as_the_file_says(path, kind, metadata, axis):
    tifffile.imwrite(path, PLANES, metadata=metadata, **{kind: True})
    assert nodes.read_image(file(path)).axes[0] == LinearAxis(*axis)
