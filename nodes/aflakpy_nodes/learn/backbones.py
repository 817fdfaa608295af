"""A network that others trained on photographs, in the place of one trained here."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, InputFile, ensure_room, node, progress, reading, require
from aflakpy_nodes.learn.hub import hub_weights, local_weights
from aflakpy_nodes.learn.model import PRETRAINED, Ensemble, Network, need_torch

if TYPE_CHECKING:
    from aflakpy_nodes.learn.dinov2 import Features

MODEL = "facebook/dinov2-small"
_SIDE = 224


class Pretrained(NamedTuple):
    ensemble: Ensemble
    origin: str


@node("learn.pretrained", version=1, title="Pretrained network")
def pretrained(*, model: str = MODEL, weights: InputFile | None = None) -> Pretrained:
    """Load a DINOv2 network, which describes photographs untrained. Needs the extra "learn".

    A model that is not in Hugging Face's cache is fetched, but only on your word. Nothing but its
    safetensors file is read, so it runs no code. The network is that of Oquab et al. (2023).

    Parameters
    ----------
    model
        Its name on Hugging Face, with "@REVISION" to pin it. The default is 88 MB.
    weights
        A safetensors file, or a folder with model.safetensors, to use in place of the name.

    Returns
    -------
    ensemble
        With the network as its one member.
    origin
        Its name, and the SHA-256 of its weights.
    """
    need_torch()
    require("safetensors", extra="learn")
    from safetensors import SafetensorError
    from safetensors.torch import load

    from aflakpy_nodes.learn.dinov2 import Transformer

    path = local_weights(weights) if weights else hub_weights(model)
    name = weights.path.name if weights else model
    ensure_room(4 * path.stat().st_size, f"The model {name}")
    with reading(path, "a model's weights"):
        content = path.read_bytes()
    try:
        arrays = {key: tensor.float().numpy() for key, tensor in sorted(load(content).items())}
    except SafetensorError as error:
        raise AflakError(f"{name} is not a safetensors file, or is damaged: {error}") from error
    try:
        Transformer(arrays).features(np.zeros((1, 1), np.float32), patches=9)
    except (LookupError, RuntimeError) as error:
        raise AflakError(
            f"{name} is not a DINOv2 model such as {MODEL}, dinov2-base or dinov2-large."
        ) from error
    origin = f"{name}, SHA-256 {hashlib.sha256(content).hexdigest()}"
    return Pretrained(Ensemble((Network(PRETRAINED, _SIDE, 3, arrays, (), origin),)), origin)


def described(
    network: Network, images: Sequence[NDArray[Any]], patches: int
) -> Iterator["Features"]:
    need_torch()
    from aflakpy_nodes.learn.dinov2 import Transformer

    network.expect(PRETRAINED)
    transformer = Transformer(network.weights)
    for done, image in enumerate(images):
        progress(done, len(images))
        yield transformer.features(image, patches)
