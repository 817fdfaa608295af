"""A trained network as plain arrays, and the way to the modules that need torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from numpy.typing import NDArray

from aflakpy import AflakError, Range, require, value_type

Epochs = Annotated[int, Range(1, 10_000)]


@value_type("learn.Network")
@dataclass(frozen=True, eq=False)
class Network:
    architecture: str  # a key of networks.ARCHITECTURES, never a name to import
    side: int  # of the pictures that it takes
    colours: int
    weights: Mapping[str, NDArray[Any]]
    losses: tuple[float, ...]  # on held-out pictures, after each epoch

    def __repr__(self) -> str:
        return f"A {self.architecture} network, with a held-out loss of {min(self.losses):.3g}"

    def expect(self, *architectures: str) -> None:
        if self.architecture not in architectures:
            raise AflakError(
                f"This needs a {' or '.join(architectures)} network, not a {self.architecture}."
            )


def need_torch() -> None:
    require("torch", extra="learn")
