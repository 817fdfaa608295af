"""Threads that read and evaluate at once neither wait for each other nor hide others' warnings."""

import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from aflakpy import parse_unit, quietly
from aflakpy.engine.engine import Engine, output_address
from aflakpy.graph import edits
from aflakpy.packs.registry import installed
from tests.support.cubes import SKY_CARDS, write_cube
from tests.support.toys import Builder


def test_quietly_holds_up_and_silences_no_other_thread():
    inside, leave = threading.Event(), threading.Event()

    def read_slowly():
        with quietly():
            inside.set(), leave.wait(20)
            warnings.warn("from a library", stacklevel=1)

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_slowly)
        inside.wait()
        assert str(parse_unit("1e-3 widgets/s").scale) == "0.001"
        assert not reading.done()
        with pytest.raises(UserWarning, match="ours"):
            warnings.warn("ours", stacklevel=1)
        leave.set()
        reading.result()


def test_quietly_raises_only_the_warning_that_was_asked_for():
    with quietly(raising=".*skipping"):
        warnings.warn("harmless", stacklevel=1)
        with quietly():
            warnings.warn("skipping, but within another call", stacklevel=1)
        with pytest.raises(UserWarning):
            warnings.warn("a shape is bad, skipping", stacklevel=1)


def test_two_thousand_evaluations_on_eight_threads_do_not_stall(tmp_path):
    data = np.arange(400.0).reshape(4, 10, 10)
    for n in range(80):  # more grids than are kept ready
        write_cube(
            tmp_path / f"{n}.fits", data, {"CRPIX1": 2.0 + n / 1e3, "BUNIT": f"odd{'x' * n}"}
        )
    (tmp_path / "r.reg").write_text(f'icrs\ncircle({SKY_CARDS["CRVAL1"]},60.0002,0.9")\n')
    (tmp_path / "t.csv").write_text("flux [Jy],name\n1,a\n2,b\n")
    built = Builder(registry=installed()).value("cube", None, "InputFile")
    built.node("read", "io.read_fits", file="@cube")
    built.node("regions", "io.read_regions", file=tmp_path / "r.reg", on="@read")
    built.node("crop", "astro.crop_sky", data="@read", latitudes="59.99995, 60.00045")
    built.node("table", "io.read_table", file=tmp_path / "t.csv")
    for name in ("regions", "crop", "table"):
        built.output(f"{name}_out", name)
    targets = [[output_address(id)] for id in built.graph.outputs]
    done = []

    def evaluate(first):
        for turn in range(first, 2000, 8):
            graph = edits.set_value(built.graph, "cube", tmp_path / f"{turn // 3 % 80}.fits")
            done.extend(Engine(installed()).evaluate(graph, targets[turn % 3]).results.values())

    threads = [threading.Thread(target=evaluate, args=(n,), daemon=True) for n in range(8)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        for thread in threads:
            thread.start()
        while alive := [thread for thread in threads if thread.is_alive()]:
            before = len(done)
            alive[0].join(20)
            assert len(done) > before or not alive[0].is_alive(), "no evaluation ended in 20 s"
    finally:
        sys.setswitchinterval(interval)
    kinds = [type(value).__name__ for value in done]
    assert {kind: kinds.count(kind) for kind in kinds} == {
        "Region": 667,
        "Array": 667,
        "Table": 666,
    }
    assert {v.shape for v in done if hasattr(v, "shape")} == {(4, 5, 10)}
    assert {round(v.shapes[0].numbers[2], 3) for v in done if hasattr(v, "shapes")} == {2.5}
