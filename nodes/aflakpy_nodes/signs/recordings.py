"""Sequences of frames, with the words signed in them."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, Floats, Indices, Table, progress, scene, value_type, warn

STATIC = ""  # the name of the rest before, between and after words
SIMULATED = "simulated"  # a column of the samples' tables, which keeps them apart from real ones
_SHOWN_RECORDINGS, _SHOWN_COLUMNS = 3, 4
_MOST_UNKNOWN = 0.2  # of the words of a test set


@value_type("signs.Recording")
@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    frames: Floats  # [frame, column]
    words: tuple[str, ...] = ()
    spans: Indices | None = None  # each word's first frame and the one after its last, if known

    def segments(self) -> Iterator[tuple[str, Floats]]:
        """Yield each word with its frames, and each rest around them."""
        if self.spans is None:
            raise AflakError(f'"{self.name}" has no word boundaries. Initialise them first.')
        end = 0
        for word, (start, stop) in zip(self.words, self.spans, strict=True):
            yield from [(STATIC, self.frames[end:start])] if start > end else ()
            yield from [(word, self.frames[start:stop])] if stop > start else ()
            end = max(end, stop)
        yield from [(STATIC, self.frames[end:])] if self.words and end < len(self.frames) else ()


@value_type("signs.Recordings")
@dataclass(frozen=True, eq=False)
class Recordings:
    is_wide = True

    items: tuple[Recording, ...]
    columns: tuple[str, ...]  # as in "left hand/thumb_x", where what is before "/" is the stream
    about: Table  # anything else that is known of each

    def __post_init__(self) -> None:
        if not self.items or not self.columns:
            raise AflakError("There are no recordings, or they have no columns of numbers.")

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return f"<{len(self):,} recordings of {len(self.columns)} columns>"

    def __iter__(self) -> Iterator[Recording]:
        for done, item in enumerate(self.items):
            progress(done, len(self))
            yield item

    @property
    def streams(self) -> NDArray[np.str_]:
        return np.array([name.rpartition("/")[0] for name in self.columns])

    def with_frames(self, frames: Iterable[Floats], columns: Iterable[str]) -> Self:
        items = tuple(
            replace(item, frames=np.ascontiguousarray(new))
            for item, new in zip(self, frames, strict=True)
        )
        return replace(self, items=items, columns=tuple(columns))

    def expect_columns(self, columns: tuple[str, ...]) -> None:
        if columns != self.columns:
            raise AflakError(
                "These recordings have other features. Prepare both sets in the same way."
            )

    def warn_of_unknown(self, vocabulary: Iterable[str]) -> None:
        known = set(map(folded, vocabulary))
        words = [word for item in self.items for word in item.words]
        unknown = [word for word in words if folded(word) not in known]
        if len(unknown) > _MOST_UNKNOWN * len(words):
            warn(
                f"{len(unknown):,} of the {len(words):,} words of these recordings, such as "
                f'"{unknown[0]}", are not among the training words and cannot be found.'
            )

    def scene(self, view: scene.View) -> scene.Scene:
        shown = self.items[:_SHOWN_RECORDINGS]
        frames = np.concatenate([item.frames for item in shown])
        starts = np.cumsum([0, *(len(i.frames) for i in shown)])
        x = np.arange(len(frames), dtype=float)
        curves = (
            scene.Curve(x, y, label=name)
            for name, y in zip(self.columns[:_SHOWN_COLUMNS], frames.T, strict=False)
        )
        marks = [
            (float(start + edge), label)
            for item, start in zip(shown, starts, strict=False)
            for word, span in zip(
                item.words, () if item.spans is None else item.spans, strict=False
            )
            for edge, label in zip(span, ("", word), strict=True)
        ]
        boundaries = scene.Marks(
            np.array([at for at, _ in marks]), tuple(label for _, label in marks)
        )
        return scene.Scene(
            (*curves, boundaries),
            scene.SceneAxis("Frame"),
            caption=f"{len(shown)} of {len(self):,} recordings",
        )


def folded(word: str) -> str:
    """Return a word without what varies in typing: case, outer spaces and the form of accents."""
    return unicodedata.normalize("NFC", word).strip().casefold()


def without_gaps(frames: Floats) -> Floats:
    """Interpolate over frames in which a point was not found. One never found is left at 0."""
    filled, times = np.array(frames, np.float64, order="C"), np.arange(len(frames))
    for column in np.flatnonzero(~np.isfinite(filled).all(axis=0)):
        known = np.isfinite(filled[:, column])
        filled[:, column] = (
            np.interp(times, times[known], filled[known, column]) if known.any() else 0
        )
    return filled
