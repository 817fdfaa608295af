"""One step of a history, as it is kept in memory and on the disk."""

import msgspec

from aflakpy.editor.history.parts import Patch

_STEP_BYTES, _PART_BYTES = 800, 150  # what Python adds to their texts


class Step(msgspec.Struct, array_like=True, eq=False):
    """An edit, and so the state that it led to."""

    id: int  # random, so that two windows' steps can be put together
    parent: int  # 0 for a first state, whose patch is the whole graph
    time: float
    label: str  # of the command
    words: str
    trail: tuple[str, ...]  # the instances that had been entered
    digest: bytes  # of the whole state
    patch: Patch
    name: str = ""
    thumbnail: bytes = b""  # WebP

    @property
    def title(self) -> str:
        return self.name or self.words

    @property
    def size(self) -> int:
        parts = sum(_PART_BYTES + len(key) + len(text or "") for key, text in self.patch.items())
        return _STEP_BYTES + parts + len(self.thumbnail)
