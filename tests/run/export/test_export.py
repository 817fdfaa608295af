import json

import astropy.table
import astropy.units as u
import numpy as np
import pytest
from PIL import Image

from aflakpy import AflakError, Analysis, Array, Band, Table, node
from aflakpy.graph.model import Graph, Link, Output, Transform
from aflakpy.packs.registry import Registry
from aflakpy.run.export.folder import export
from aflakpy.types.codec import decode
from aflakpy_nodes.array import scatter


def results_of(**values):
    nodes = {name: Output(name, {"value": Link(f"{name} in", "result")}) for name in values}
    nodes |= {f"{name} in": Transform(f"given.{name}", 1) for name in values}
    registry = Registry()
    registry.add(giving(name, value) for name, value in values.items())
    return Analysis(Graph(nodes), registry).run()


def giving(name, value):
    @node(f"given.{name}", version=1)
    def give() -> object:
        """Return one value."""
        return value

    return give


def test_each_kind_of_result_has_its_file_and_its_picture(tmp_path):
    image = Array.of(np.arange(12.0).reshape(3, 4), unit="K")
    table = Table({"name": np.array(["$a^", "b"]), "flux": np.array([1.5, 2])}, {"flux": u.Jy})
    plain = {"n": np.int64(3), "gap": np.nan, "width": 2 * u.km, "band": Band(1, 3), "ok": True}
    results = results_of(image=image, table=table, pairs=scatter(image, image), **plain)
    export(results, tmp_path, png=True, overwrite=False)
    assert json.loads((tmp_path / "values.json").read_text()) == {
        "n": 3, "gap": None, "width": 2.0, "width:unit": "km", "band": "1:3", "ok": True,
    }  # fmt: skip
    assert astropy.table.Table.read(tmp_path / "table.ecsv")["flux"].quantity[0] == 1.5 * u.Jy
    assert decode((tmp_path / "pairs.msgpack").read_bytes()).x[5] == 5
    for name in ("image", "table", "pairs"):
        with Image.open(tmp_path / f"{name}.png") as picture:
            assert np.asarray(picture).std() > 0


def test_a_result_that_cannot_be_written_leaves_nothing_behind(tmp_path):
    results = results_of(fine=Array.of(np.ones(3)), odd=object())
    with pytest.raises(AflakError, match="cannot be saved"):
        export(results, tmp_path / "new" / "folder", png=False, overwrite=False)
    assert list(tmp_path.iterdir()) == []
