"""Work stays within the memory budget or is refused at once, and heeds being cancelled."""

import gzip
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from PIL import Image

import aflakpy
from aflakpy import AflakError, Array, InputFile, node_function
from aflakpy.formats import ecsv
from aflakpy.runtime import limits
from aflakpy.runtime.context import Context
from aflakpy.runtime.errors import Cancelled

BUDGET = 64 << 20


def within_budget(id, *arguments, **settings):
    """Return the node's result, or its refusal."""
    function = node_function(id)
    tracemalloc.start()
    try:
        with Context(BUDGET, threads=1).active():
            return function(*arguments, **settings)
    except AflakError as error:
        return error
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < BUDGET


def zeros(*shape, dtype=np.uint8):
    return np.broadcast_to(np.zeros((), dtype), shape)


def long_cell(path, header=""):
    path.write_text(header + "name,x\n" + "w" * 20_000 + ",1\n" + "a,1\n" * 20_000)


ECSV = """# %ECSV 1.0
# ---
# delimiter: ','
# datatype:
# - {name: name, datatype: string}
# - {name: x, datatype: int64}
"""
TOO_LARGE = {
    "image.npz": ("io.read_numpy", lambda p: np.savez_compressed(p, zeros(6000, 6000))),
    "set.npz": ("io.read_pictures", lambda p: np.savez_compressed(p, images=zeros(9000, 64, 64))),
    "cloud.npz": ("clouds.read", lambda p: np.savez_compressed(p, xyz=zeros(9_000_000, 3))),
    "signs.npz": ("signs.read", lambda p: np.savez_compressed(p, frames=zeros(9000, 3000))),
    "cell.csv": ("io.read_table", long_cell),
    "cell.ecsv": ("io.read_table", lambda p: long_cell(p, ECSV)),
    "rows.csv": ("io.read_table", lambda p: p.write_text("a,b\n" + "10,11\n" * 900_000)),
    "rows.fits.gz": ("io.read_table", lambda p: Table({"x": zeros(40_000_000)}).write(p)),
    "flat.png": ("io.read_image", lambda p: Image.new("RGB", (3000, 3000)).save(p)),
    "ink.jsonl.gz": ("sketch.read", lambda p: p.write_bytes(gzip.compress(b" " * 90_000_000, 1))),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_small_file_that_would_swell_past_the_budget_is_refused(name, tmp_path):
    id, write = TOO_LARGE[name]
    write(tmp_path / name)
    assert "memory budget" in str(within_budget(id, InputFile(str(tmp_path / name))))


@pytest.mark.parametrize("order", "CF")
def test_a_compressed_numpy_cube_goes_to_scratch_space(tmp_path, order):
    data = np.zeros((120, 500, 400), np.uint8, order)
    data[77, 3, 5] = 9
    np.savez_compressed(tmp_path / "cube.npz", data)
    cube = within_budget("io.read_numpy", InputFile(str(tmp_path / "cube.npz")))
    np.testing.assert_array_equal(cube[77, :9].data, data[77, :9])


def test_an_archive_that_promises_more_than_it_holds_is_called_truncated(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as packed, packed.open("a.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (9999, 9999, 9999)}
        np.lib.format.write_array_header_1_0(member, header)
    assert "truncated" in str(within_budget("io.read_numpy", InputFile(str(tmp_path / "a.npz"))))


@pytest.mark.parametrize(("start", "cause"), [(b"", "not a FITS"), (b"SIMPLE  = T", "no END")])
def test_a_gzip_file_of_filler_is_not_read_whole(tmp_path, start, cause):
    (tmp_path / "a.fits.gz").write_bytes(gzip.compress(start + b" " * 90_000_000, 1))
    assert cause in str(within_budget("io.read_fits", InputFile(str(tmp_path / "a.fits.gz"))))


def test_an_image_that_a_node_needs_whole_is_refused(tmp_path):
    fits.writeto(tmp_path / "a.fits.gz", np.zeros((5000, 5000), np.uint8))
    image = node_function("io.read_fits")(InputFile(str(tmp_path / "a.fits.gz")))
    assert "memory budget" in str(within_budget("patterns.peaks", image))


def test_a_table_is_written_a_few_rows_at_a_time(tmp_path, monkeypatch):
    numbers = np.random.default_rng(0).random(100_000)
    table = aflakpy.Table({"x": numbers, "name": np.tile(["a b", "c\nd"], 50_000)})
    peaks = []
    for size in (1 << 30, 1 << 16):
        monkeypatch.setattr(ecsv, "_BYTES_AT_ONCE", size)
        tracemalloc.start()
        with (tmp_path / f"{size}.ecsv").open("wb") as stream:
            ecsv.write_ecsv(table, stream, record="{}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    assert peaks[1] < peaks[0] / 2


def test_peaks_with_a_huge_radius_are_the_highest_pixel():
    data = np.random.default_rng(0).random((200, 300))
    node_function("patterns.peaks")(Array.of(data))  # which loads the library
    found = within_budget("patterns.peaks", Array.of(data), radius=10**8)
    assert list(found.columns["value"]) == [data.max()]


@pytest.mark.parametrize(
    ("id", "settings"),
    [
        ("clouds.simulate_room", {"width": 4000}),
        ("learn.random_ears", {"count": 100_000}),
        ("oximetry.simulate", {"seconds": 100_000}),
        ("sketch.random_strokes", {"count": 100_000}),
        ("tearing.sheet", {"width": 200}),
        ("tissue.simulate", {"count": 100}),
    ],
)
def test_a_setting_that_asks_for_too_much_is_refused(id, settings):
    assert "memory budget" in str(within_budget(id, **settings))


class Counting(Context):
    """Is cancelled from its `limit`th check on."""

    limit, checks = np.inf, 0

    @property
    def cancelled(self):
        self.checks += 1
        return self.checks > self.limit

    @cancelled.setter
    def cancelled(self, _):
        pass


def balloon(polish):
    model = node_function("patterns.balloon_model")(name="fish")
    node_function("patterns.balloon_fit")(
        node_function("patterns.random_figure")(model), model, starts=0, polish=polish
    )


@pytest.mark.parametrize(
    ("job", "small", "large"),
    [
        (balloon, 0, 20),
        (lambda width: node_function("tearing.sheet")(width=width), 1, 20),
        (lambda count: node_function("sketch.random_strokes")(count=count), 1, 20),
    ],
    ids=["polish", "sheet", "strokes"],
)
def test_more_work_looks_more_often_for_a_cancel(job, small, large):
    with (counted := Counting()).active():
        job(small)
    (context := Counting()).limit = counted.checks + 15
    with context.active(), pytest.raises(Cancelled):
        job(large)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 300 << 20}),
        ("0::/", {"memory.max": 300 << 20}),
        ("0::/unseen/in/container", {"memory.high": 300 << 20}),
        ("4:cpu:/\n3:memory:/job", {"memory/job/memory.limit_in_bytes": 300 << 20}),
    ],
)
def test_the_limit_of_a_control_group_counts(tmp_path, monkeypatch, membership, files):
    for name, content in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(limits, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    assert limits.memory_limit() == 300 << 20


@pytest.mark.parametrize(
    "job", [{"MEM_PER_NODE": 300}, {"MEM_PER_CPU": 100, "CPUS_PER_TASK": 3, "MEM_PER_NODE": 0}]
)
def test_the_memory_of_a_slurm_job_counts(monkeypatch, job):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert limits.memory_limit() == 300 << 20


@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_the_default_budget_is_within_ulimit(flag):
    show = "from aflakpy.runtime.budget import default_budget; print(default_budget())"
    script = f"ulimit {flag} {3 << 20}; {sys.executable} -c '{show}'"
    assert 0 < int(subprocess.check_output(["sh", "-c", script])) < (3 << 30) / 2
