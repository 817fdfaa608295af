from aflakpy.editor.controls.rows import Field
from tests.support.editing import chain


def test_a_refused_setting_is_explained_and_a_scrub_keeps_within_its_range(edit):
    hands = edit(original := chain())
    hands.select("twice")
    hands.fill("factor", "500")
    assert "-100 to 100" in hands.notice
    assert hands.graph is original
    [field] = [row for row in hands.inspector() if isinstance(row, Field)]
    assert [field.scrub("2.0", pixels) for pixels in (0, 5, 900)] == ["2.0", "7.0", "100.0"]
