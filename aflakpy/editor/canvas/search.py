"""Ranks nodes by how well a few typed words fit their names, or what they do."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

# Words that people use for one operation. The first is the one that our nodes tend to use.
_ALIKE = """
subtract difference minus subtraction remove
add plus addition
sum total integrate integral
multiply product times scale
divide ratio quotient division
mean average
smooth blur convolve convolution
crop trim cutout subcube
bin rebin downsample
reproject regrid align
resample interpolate
read open load import
output save export write
continuum baseline
mask blank flag
threshold clip
expression formula math maths calculator log logarithm sqrt square root power
background sky
spectrum extract
table csv ecsv
statistics deviation
moments mom0 mom1 mom2
aperture photometry
region roi selection
histogram distribution
plot chart graph
noise rms
error uncertainty
velocity kinematics doppler
dispersion width sigma fwhm
extinction dust reddening
colour color
grey gray
normalise normalize
polarisation polarization
adaptive voronoi
cut pv
join merge concatenate
"""
_FILLERS = {"a", "an", "and", "of", "the", "to", "two", "by", "from", "in", "with"}
_SIGNS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_ENDINGS = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")


class Searchable(NamedTuple):
    name: str
    keywords: str = ""  # such as its choices, or its id
    help: str = ""


def score(query: str, entry: Searchable) -> float | None:
    """Return a score, higher for a better fit, or None if too little of `query` fits."""
    name, query = entry.name.casefold(), query.casefold().strip()
    query = _SIGNS.get(query, query)
    words = _words(query)
    words = tuple(word for word in words if word not in _FILLERS) or words
    scores = [
        max(_word_score(word, entry), *(0.7 * _stem_score(other, entry) for other in alike(word)))
        for word in words
    ]
    if not all(scores):  # one word may be of no help, if all the others are in or near the name
        others = sorted(scores)[1:]
        return min(others) / 4 if others and min(others) > 5 else None
    is_named = query == name or query in entry.keywords.split()[:1]
    starts = name.startswith(query) or ("." in query and entry.keywords.startswith(query))
    return sum(scores) + 20 * is_named + 3 * starts - len(name) / 100 if scores else 0.0


@lru_cache(maxsize=256)
def alike(word: str) -> tuple[str, ...]:
    """Return the stems of a word, and of those that mean the same."""
    stems = [_stem(word)]
    for group in map(str.split, _ALIKE.splitlines()):
        is_begun = len(word) > 3 and any(each.startswith(word) for each in group)
        if is_begun or stems[0] in map(_stem, group):
            stems += map(_stem, group[:2])
    return tuple(stems)


def _word_score(word: str, entry: Searchable) -> float:
    parts = _words(entry.name)
    if any(part.startswith(word) for part in parts):
        return 10 if parts[0].startswith(word) else 9
    if len(word) > 1 and "".join(part[0] for part in parts).startswith(word):
        return 6
    if found := _stem_score(_stem(word), entry):
        return found
    if any(part.startswith(word) for part in _words(entry.keywords)):
        return 3
    if len(word) > 5 and get_close_matches(word, [*parts, "".join(parts)], cutoff=0.85):
        return 6
    return float(len(word) > 2 and any(part.startswith(word) for part in _words(entry.help)))


def _stem_score(stem: str, entry: Searchable) -> float:
    summary = entry.help.partition("\n")[0]
    in_name = 8.0 if len(_words(entry.name)) == 1 else 6.2  # a longer name is of something narrower
    places = (entry.name, in_name), (entry.keywords, 7.0), (summary, 4.0), (entry.help, 1.5)
    return next((points for text, points in places if stem in _stems(text)), 0.0)


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


@lru_cache(maxsize=4096)
def _stems(text: str) -> frozenset[str]:
    return frozenset(map(_stem, _words(text)))


def _stem(word: str) -> str:
    return _ENDINGS.sub("", word)
