"""An invented sign language: two hands that leave their rest, trace words and return."""

import numpy as np

from aflakpy import Table, sample
from aflakpy_nodes.signs.recordings import Recording, Recordings

WORDS = (
    "hello",
    "you",
    "me",
    "go",
    "see",
    "home",
    "work",
    "today",
    "good",
    "thanks",
    "where",
    "book",
)
_COLUMNS = ("left-x", "left-y", "right-x", "right-y", "nose-x", "nose-y")
_REST = np.array([-30.0, 110, 30, 110, 0, 0])


def signed(sentences: list[list[str]], seed: int) -> Recordings:
    from scipy.ndimage import gaussian_filter1d

    random, items = np.random.default_rng(seed), []
    for number, words in enumerate(sentences):
        parts = [np.tile(_REST, (int(random.integers(4, 30)), 1))]
        for word in words:
            poses = np.random.default_rng(WORDS.index(word)).normal(
                (-25, 50, 25, 40, 0, 0), (25,) * 4 + (0, 0), (4, 6)
            )
            pace = np.cumsum([0, *random.uniform(4, 12, 3)])
            poses = poses + random.normal(0, 7, poses.shape) * (1, 1, 1, 1, 0, 0)
            parts.append(
                np.transpose([np.interp(np.arange(pace[-1]), pace, track) for track in poses.T])
            )
        parts.append(np.tile(_REST, (int(random.integers(4, 30)), 1)))
        frames = gaussian_filter1d(np.concatenate(parts), 1.2, axis=0) + np.tile(
            random.normal((160, 60), 15), 3
        )
        edges = np.cumsum(list(map(len, parts)))[:-1]
        items.append(
            Recording(
                str(number),
                frames + random.normal(0, 1.5, frames.shape),
                tuple(words),
                np.column_stack([edges[:-1], edges[1:]]),
            )
        )
    return Recordings(tuple(items), _COLUMNS, Table({}))


def _sentences(count: int, seed: int) -> Recordings:
    random = np.random.default_rng([seed, 1])
    return signed(
        [random.choice(WORDS, random.integers(2, 6)).tolist() for _ in range(count)], seed
    )


@sample("signed_words")
def isolated_words() -> Recordings:
    return signed([[word] for word in WORDS * 8], 0)


@sample("signed_sentences")
def sentences() -> Recordings:
    return _sentences(120, 1)


@sample("unseen_sentences")
def unseen_sentences() -> Recordings:
    return _sentences(40, 2)
