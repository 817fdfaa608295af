"""Ranks names by how well a few typed letters fit them."""

import re


def score(query: str, name: str, more: str = "") -> float | None:
    """Return a score, higher for a better fit, or None if a word of `query` fits nowhere.

    A word may skip letters of `name`, but must appear whole in `more`.
    """
    name, more, query = name.casefold(), more.casefold(), query.casefold().strip()
    scores = [_word_score(word, name) or float(word in more) for word in query.split()]
    if not all(scores):
        return None
    return sum(scores) + 10 * (query == name) - len(name) / 100 if scores else 0.0


def _word_score(word: str, name: str) -> float:
    words = re.findall(r"[^\W_]+", name)
    if name.startswith(word):
        return 10
    if any(part.startswith(word) for part in words):
        return 8
    if "".join(part[0] for part in words).startswith(word):
        return 6
    if word in name:
        return 5
    letters = iter(name)
    return 2 if all(letter in letters for letter in word) else 0
