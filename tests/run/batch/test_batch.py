"""Batches, run as a user runs them: in a process of their own."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from astropy.io import fits
from astropy.table import Table

import aflakpy
from aflakpy.formats.document import write_graph
from aflakpy.packs.registry import Registry, installed
from aflakpy.run.batch.jobs import Choices
from aflakpy_nodes.io import read_fits
from tests.support.agreement import assert_agree
from tests.support.cubes import write_cube
from tests.support.toys import Builder, until

PLUGIN = '''
import os, time
from pathlib import Path
from typing import NamedTuple
from aflakpy import Array, node

class Scaled(NamedTuple):
    image: Array
    total: float

@node("mine.upstream", version=1)
def upstream(image: Array) -> Array:
    """Log the call. Hold up image 2 while the file "hold" is there, and die on a negative one."""
    with open(Path(__file__).with_name("calls"), "a") as log:
        log.write(f"{image.data.flat[0]:.0f} {os.getpid()}\\n")
    while image.data.flat[0] == 2 and Path(__file__).with_name("hold").exists():
        time.sleep(0.01)
    if image.data.flat[0] < 0:
        os._exit(3)
    return image

@node("mine.scale", version=1)
def scale(image: Array, factor: float = 1.0) -> Scaled:
    """Multiply."""
    return Scaled(image.derive(image.data * factor), float(image.data.sum() * factor))
'''
EACH = "--each", "cube=data/*.fits"


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(PLUGIN), Path("data").mkdir()
    aflakpy.load_plugin("mine.py", registry := Registry())
    registry.add([read_fits])
    built = Builder(registry=registry).value("cube", None, "InputFile").value("factor", 1.0)
    built.node("read", "io.read_fits", file="@cube").node("up", "mine.upstream", image="@read")
    built.node("scale", "mine.scale", image="@up", factor="@factor")
    write_graph(
        built.output("map", "scale.image").output("total", "scale.total").graph, Path("g.aflak")
    )
    for number in range(4):
        write_cube(f"data/g{number}.fits", np.full((2, 3, 4), float(number)))


def start(*words, **options):
    command = [sys.executable, "-m", "aflakpy", "batch", "g.aflak", "--plugin=mine.py", "-o", "out"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*command, *words], start_new_session=True, **pipes, **options)


def finish(process):
    text = process.communicate(timeout=100)[0]
    assert "Traceback" not in text
    return process.returncode, text


def batch(*words, **options):
    return finish(start(*words, **options))


def calls():
    """Return the images that have been computed since the last look."""
    lines = Path("calls").read_text().splitlines() if Path("calls").exists() else []
    Path("calls").unlink(missing_ok=True)
    return sorted(int(line.split()[0]) for line in lines)


def assert_right(count):
    summary = Table.read("out/summary.ecsv")
    good = summary[summary["status"] == "ok"]
    assert len(good) == count
    for row in good:
        expected = fits.getdata(f"data/{row['cube']}") * row["factor"]
        assert_agree(fits.getdata(f"out/{row['folder']}/map.fits"), expected)
        assert row["total"] == expected.sum()
    assert not list(Path("out").rglob("*partial*"))
    return summary


def test_a_bad_file_or_a_crash_stops_nothing_and_a_rerun_does_only_what_changed(tmp_path):
    Path("data/bad.fits").write_text("not FITS")
    write_cube("data/crash.fits", -np.ones((2, 3, 4)))
    status, text = batch(*EACH)
    assert (status, "4 done, 2 failed" in text, calls()) == (1, True, [-1, -1, 0, 1, 2, 3])
    summary = assert_right(4)
    assert list(summary["cube"][:2]) == ["bad.fits", "crash.fits"]
    assert ("bad.fits" in summary["error"][0], "died" in summary["error"][1]) == (True, True)
    assert str(tmp_path) not in Path("out/summary.ecsv").read_text()

    Path("data/bad.fits").unlink(), Path("data/crash.fits").unlink(), Path("data/g0.fits").touch()
    write_cube("data/g1.fits", np.full((2, 3, 4), 7.0))
    Path(f"out/{summary['folder'][3]}/notes.txt").write_text("mine")
    Path(f"out/{summary['folder'][4]}/map.fits").unlink()
    assert (batch("--each", "cube=**/g?.fits")[0], calls()) == (0, [2, 7])
    assert_right(4)
    assert [path.read_text() for path in Path("out").rglob("notes.txt")] == ["mine"]

    assert (batch(*EACH, "--set", "factor=2")[0], len(calls())) == (0, 4)
    Path("mine.py").write_text(PLUGIN + "# edited\n")
    assert (batch(*EACH, "--set", "factor=2")[0], len(calls())) == (0, 4)


def test_a_sweep_computes_its_upstream_once_for_each_worker():
    assert batch("--set", "cube=data/g3.fits", "--sweep", "factor=1,2,3,4,5,2", "-j2")[0] == 0
    assert calls() == [3, 3]
    assert list(assert_right(6)["factor"]) == [1, 2, 3, 4, 5, 2]


def held_in_mid_batch(*words):
    Path("hold").touch()
    process = start(*EACH, *words)
    lines = until(
        lambda: (
            Path("calls").exists()
            and [line for line in Path("calls").read_text().splitlines() if line.startswith("2 ")]
        ),
        60,
    )
    return process, int(lines[0].split()[1])


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_batch_leaves_whole_runs_and_resumes(blow):
    process, worker = held_in_mid_batch("-j1")
    assert "Another batch" in batch(*EACH)[1]
    os.killpg(process.pid, blow) if blow == signal.SIGINT else process.send_signal(blow)
    assert finish(process)[0] == (130 if blow == signal.SIGINT else -blow)
    until(lambda: not psutil.pid_exists(worker) or psutil.Process(worker).status() == "zombie")
    assert [len(list(folder.iterdir())) for folder in Path("out").glob("[!.]*")] == [4, 4]
    Path("out/.aflakpy-partial-0/run").mkdir(parents=True), Path("hold").unlink(), calls()
    assert (batch(*EACH)[0], calls()) == (0, [2, 3])
    assert_right(4)


def test_a_killed_worker_s_run_is_done_again():
    process, worker = held_in_mid_batch("-j2")
    os.kill(worker, signal.SIGKILL), Path("hold").unlink()
    assert (finish(process)[0], calls()) == (0, [0, 1, 2, 2, 3])
    assert_right(4)


def test_a_write_that_runs_out_of_room_leaves_nothing_of_its_run():
    write_cube("data/g2.fits", np.ones((50, 40, 40)))
    status, text = batch(
        *EACH, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)
    )
    assert (status, "File too large" in text, list(Path("out").glob("g2*"))) == (1, True, [])
    assert_right(3)
    assert "1 done, 3 up to date" in batch(*EACH)[1]
    assert_right(4)


def test_a_cluster_gives_the_same_and_outlives_a_killed_worker():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, silence_logs=50, **options) as cluster:
        Path("data/bad.fits").touch()
        words = "--sweep", "factor=1,2,3", "--scheduler", cluster.scheduler_address
        process, worker = held_in_mid_batch(*words)
        assert worker in [nanny.pid for nanny in cluster.workers.values()]
        os.kill(worker, signal.SIGKILL), Path("hold").unlink()
        assert finish(process)[0] == 1
    assert len(assert_right(12)) == 15
    assert "3 failed, 12 up to date" in batch(*EACH, *words[:2])[1]


def test_a_run_that_kills_its_worker_takes_no_other_with_it():
    from distributed import LocalCluster

    write_cube("data/crash.fits", -np.ones((2, 3, 4)))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 4}
    with LocalCluster(n_workers=1, silence_logs=50, **options) as cluster:
        status, text = batch(*EACH, "--scheduler", cluster.scheduler_address)
    assert (status, "4 done, 1 failed" in text, calls()) == (1, True, [-1, -1, 0, 1, 2, 3])
    assert "died" in assert_right(4)["error"][0]


def rows_of(text, graph="moment_maps"):
    Path("data/runs.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    choices = Choices(aflakpy.load(graph).graph, installed(), Path("out"))
    choices.add_table(Path("data/runs.csv"))
    return [job.varied for job in choices.jobs()]


@pytest.mark.parametrize(
    "text",
    [
        "cube,min_snr\ng 1.fits,2.5\ng2.fits,\n",
        "\ufeffCube;MIN_SNR;\r\n\r\ng 1.fits;2,5;\r\n;;\r\ng2.fits;;\r\n",
        "My survey\n\nCube,Min SNR,Remarks\ng 1.fits,2.5,\ng2.fits,,faint\n",
        'sep=;\n"cube"; "min_snr"\n"g 1.fits"; "2,5"\ng2.fits;',
        "cube\tmin_snr\rg 1.fits\t2.5\rg2.fits\t\r",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, tmp_path):
    first, second = (str(tmp_path / "data" / name) for name in ("g 1.fits", "g2.fits"))
    assert rows_of(text) == [{"cube": first, "min_snr": "2.5"}, {"cube": second}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cube,min_sn\na,1", 'Did you mean "min_snr"'),
        ("min_snr\n1\nhigh", 'row 2 .*"high" is not a number'),
        ("cube,min_snr\na,2,5", "Line 2 .* 3 fields"),
        ("cube,min_snr\n", "no rows"),
        ("cube,Cube\na,b", "same name"),
        ("cube\né.fits".encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(aflakpy.AflakError, match=cause):
        rows_of(text)


def test_a_table_s_totals_are_no_run_and_that_is_said():
    Path("runs.csv").write_text("cube,factor\ndata/g1.fits,0.5\ndata/g3.fits,2\nTotal,2.5\n")
    assert "In runs.csv: Line 4 holds totals" in batch("--table", "runs.csv")[1]
    assert_right(2)


def test_a_table_drives_a_batch():
    Path("runs.csv").write_text("cube;factor;name\ndata/g1.fits;0,5;007\ndata/g3.fits;1.000,5;\n")
    assert batch("--table", "runs.csv")[0] == 0
    summary = assert_right(2)
    assert (list(summary["factor"]), summary["name"][0]) == ([0.5, 1000.5], "007")


def test_namesakes_and_odd_values_get_folders_of_their_own():
    for night in ("one", "two"):
        Path(night).mkdir(), Path(night, "cube.fits").touch()
    choices = Choices(aflakpy.load("position_velocity").graph, installed(), Path("out"))
    choices.add_files("cube", "[ot]*/cube.fits")
    choices.add_sweep("path", "line(1, 2, 3, 4), line(1, 2, 3, -4)")
    folders = {job.folder for job in choices.jobs()}
    assert (len(folders), {Path(folder).name for folder in folders}) == (4, folders)
