import numpy as np

from aflakpy.editor.controls.rows import Field, Note
from aflakpy.packs.registry import installed
from tests.support.cubes import write_cube
from tests.support.editing import chain
from tests.support.toys import Builder, until


def test_a_refused_setting_is_explained_and_a_scrub_keeps_within_its_range(edit):
    hands = edit(original := chain())
    hands.select("twice")
    hands.fill("factor", "500")
    assert "-100 to 100" in hands.notice
    assert hands.graph is original
    [field] = [row for row in hands.inspector() if isinstance(row, Field)]
    assert [field.scrub("2.0", pixels) for pixels in (0, 5, 900)] == ["2.0", "7.0", "100.0"]


def test_what_the_errors_rest_on_is_shown(edit, tmp_path):
    noise = np.random.default_rng(0).standard_normal((30, 20, 20))
    path = write_cube(tmp_path / "a.fits", noise, STAT=np.ones(noise.shape))
    built = Builder(registry=installed()).node("read", "io.read_fits", file=str(path))
    hands = edit(built.node("smooth", "array.smooth", array="@read").graph, installed())
    hands.select("smooth")

    def notes():
        return " ".join(row.text for row in hands.settle().inspector() if isinstance(row, Note))

    until(lambda: "Sums and fits allow" in notes())
    assert "The file's pixels measure as independent" in notes()
