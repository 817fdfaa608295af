from aflakpy.editor.canvas.fuzzy import score


def test_search_ranks_prefixes_and_initials_above_scattered_letters():
    names = ["Subband median", "Band mean", "Beam smooth", "Read FITS"]
    scores = {name: score("bm", name) for name in names}
    assert scores["Read FITS"] is None
    assert scores["Band mean"] > scores["Beam smooth"]
    assert score("band", "Band mean") > score("band", "Subband median")
    assert score("gzip", "Read FITS", "reads gzip too")
