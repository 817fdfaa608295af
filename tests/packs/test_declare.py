import subprocess
import sys
import types
from typing import Annotated, Literal, NamedTuple

import pytest

from aflakpy import Cube, InputFile, Range, node
from aflakpy.packs.declare import declaration_of
from aflakpy.packs.ports import MISSING
from aflakpy.packs.registry import Registry
from tests.support import toys


class Two(NamedTuple):
    smooth: Cube
    count: int


@node("demo.smooth_spectra", version=3, author="A. Author")
def smooth_spectra(
    cube: Cube,
    *,
    sigma: Annotated[float, Range(min=0.1)] = 1.0,
    edge: Literal["wrap", "zero"] = "zero",
    limit: float | None = None,
) -> Two:
    """Smooth each spectrum.

    Blank channels
    stay blank.

    Parameters
    ----------
    sigma, limit : float
        A width,
        in channels.

    Returns
    -------
    count
        How many.
    """
    return Two(cube, 1)


def test_the_signature_and_docstring_are_the_whole_declaration():
    declared = declaration_of(smooth_spectra)
    assert (declared.title, declared.version, declared.author) == ("Smooth spectra", 3, "A. Author")
    assert declared.help == "Smooth each spectrum.\n\nBlank channels stay blank."
    cube, sigma, edge, limit = declared.inputs.values()
    assert (cube.kind, cube.default, cube.type.settable) == ("Array", MISSING, False)
    assert str(cube.type.constraints[0]) == "three axes, the first spectral"
    assert (sigma.help, sigma.default, sigma.type.settable) == ("A width, in channels.", 1.0, True)
    assert edge.type.choices == ("wrap", "zero")
    assert (limit.kind, limit.coerce(None), limit.coerce("2")) == ("float", None, 2.0)
    assert [(p.name, p.kind, p.help) for p in declared.outputs.values()] == [
        ("smooth", "Array", ""),
        ("count", "int", "How many."),
    ]


def test_a_node_stays_an_ordinary_function():
    assert toys.wait(3.0, seconds=0.005) == 3.0


def test_a_faulty_declaration_says_what_is_wrong():
    def untyped(x) -> float: ...

    def gives_a_file() -> InputFile: ...

    with pytest.raises(ValueError, match=r"pack\.name"):
        node("nodot", version=1)
    with pytest.raises(TypeError, match='"x" needs a type annotation'):
        node("demo.f", version=1)(untyped)
    with pytest.raises(TypeError, match="cannot give an InputFile"):
        node("demo.f", version=1)(gives_a_file)


def test_a_broken_pack_is_reported_and_the_others_work():
    def broken() -> types.ModuleType:
        raise ImportError("no such library")

    registry = Registry({"bad": broken, "toy": lambda: toys})
    assert len(registry.all()) == len(toys.TOYS)
    assert registry.find("bad.thing") is None
    assert "no such library" in registry.why_missing("bad.thing")


def test_a_headless_run_imports_only_what_it_needs():
    script = "import sys, aflakpy; aflakpy.load('equivalent_width').run(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "aflakpy_nodes.astro" in loaded
    heavy = {"dearpygui", "matplotlib", "networkx", "astropy.wcs", "numba", "aflakpy_nodes.array"}
    assert not loaded & heavy
