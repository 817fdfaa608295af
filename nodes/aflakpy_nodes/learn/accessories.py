"""Finding the accessories on an ear, and painting over them."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import astropy.units as u
import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    Array,
    AxesOf,
    Image,
    Images,
    Pictures,
    Seed,
    node,
    resized,
)
from aflakpy_nodes.learn import descriptions
from aflakpy_nodes.learn.drawings import is_drawn
from aflakpy_nodes.learn.ears import SIDE
from aflakpy_nodes.learn.model import Epochs, Network, colours_of, need_torch
from aflakpy_nodes.learn.novelty import BareEars

_BATCH, _RATE = 16, 8e-3
_SURE = 3.0  # the logit that some pixel of an accessory must reach
_MOST_FILLED = 1 << 18  # pixels, for biharmonic inpainting


@node("learn.train_segmenter", version=1)
def train_segmenter(
    pictures: Pictures,
    masks: Pictures,
    *,
    architecture: Literal["refinenet", "segnet"] = "refinenet",
    epochs: Epochs = 6,
    seed: Seed = 0,
) -> Network:
    """Train a small network to mark accessories, at 64 x 64 pixels. Needs the extra "learn".

    Parameters
    ----------
    pictures, masks
        From Paste accessories, or your own, in the same order.
    architecture
        In the style of RefineNet (Lin et al. 2017) or of SegNet (Badrinarayanan et al. 2015).
    epochs
        The most to train for.
    seed
        For the weights and the batches.

    Returns
    -------
    result
        The network.
    """
    need_torch()
    from aflakpy_nodes.learn import training

    if len(pictures) != len(masks):
        raise AflakError(f"There are {len(pictures)} pictures, but {len(masks)} masks.")
    course = training.Course(architecture, epochs, _BATCH, _RATE, (seed,))
    network = training.segmenter(course, pictures.stacked(SIDE, 3), masks.stacked(SIDE, 1))
    return replace(network, knows_only_drawings=is_drawn(pictures))


@node("learn.train_filler", version=1, title="Train context encoder")
def train_filler(
    pictures: Pictures, masks: Pictures, *, epochs: Epochs = 10, seed: Seed = 0
) -> Network:
    """Train a context encoder to fill holes, at 64 x 64 pixels. Needs the extra "learn".

    It is after Pathak et al. (2016), with no adversarial loss.

    Parameters
    ----------
    pictures
        Ears with no accessories.
    masks
        Holes, such as the masks of Paste accessories.
    epochs
        The most to train for.
    seed
        For the weights and the batches.

    Returns
    -------
    result
        The network.
    """
    need_torch()
    from aflakpy_nodes.learn import training

    course = training.Course("context encoder", epochs, _BATCH, _RATE, (seed,))
    network = training.filler(course, pictures.stacked(SIDE, 3), np.ceil(masks.stacked(SIDE, 1)))
    return replace(network, knows_only_drawings=is_drawn(pictures))


@node("learn.find_accessories", version=2, measures=True)
def find_accessories(
    image: Images, network: Network | BareEars, *, any_picture: bool = False
) -> Image:
    """Mark the accessories in a picture of an ear. Needs the extra "learn".

    Parameters
    ----------
    image
        In colour or grey, from 0 to 1 or in 8 or 16 bits.
    network
        From Learn bare ears, Train segmenter or Choose detector.
    any_picture
        Whether a network that was trained on drawn ears may be applied to other pictures than
        sample:ear. It marks most bare ears in photographs.

    Returns
    -------
    result
        1 on the accessories. Specks, and patches of which the network is nowhere sure, are left
        out.
    """
    colours = colours_of(image)[0]
    if isinstance(network, BareEars):
        mask = network.accessories(colours)
    else:
        network.expect("refinenet", "segnet")
        _check_domain(network, image, any_picture)
        mask = _segmented(colours, network)
    found = image.derive(mask, axes=image.axes[-2:], unit=u.dimensionless_unscaled)
    return found.labelled("Mask").as_classes({0: "Clear", 1: "Accessory"})


def _check_domain(network: Network, image: Array, any_picture: bool) -> None:
    if network.knows_only_drawings and not (any_picture or is_drawn(image)):
        raise AflakError(
            "This network was trained on drawn ears, and is wrong on photographs. Train it on "
            'photographs, or use Learn bare ears. If the picture is a drawing, set "any_picture".'
        )


def _segmented(colours: NDArray[Any], network: Network) -> NDArray[Any]:
    need_torch()
    from scipy import ndimage

    from aflakpy_nodes.learn.training import applied

    [[small]] = applied(network, resized(colours, SIDE, SIDE)[None])
    logits = resized(np.clip(small, -2 * _SURE, 2 * _SURE), *colours.shape[-2:])
    blobs = ndimage.label(logits > 0, np.ones((3, 3)))[0]
    is_kept = (
        np.bincount(blobs.ravel()) >= descriptions.LEAST_AREA * blobs.size / descriptions.SIDE**2
    )
    is_kept &= np.bincount(blobs.ravel(), logits.ravel() > _SURE) > 0
    coarse = is_kept[blobs]
    return _sharpened(coarse, coarse & (logits > _SURE), colours)


def _sharpened(mask: NDArray[Any], core: NDArray[Any], colours: NDArray[Any]) -> NDArray[Any]:
    """Redraw the mask's edge at the picture's own resolution.

    The network saw coarse pixels. Near its edge, each fine one joins the side it looks like.
    """
    from scipy import ndimage

    reach = round(min(mask.shape) / SIDE)
    clear = ~ndimage.maximum_filter(mask, 1 + 2 * reach)
    if reach < 2 or not core.any() or not clear.any():
        return mask

    def unlike(side: NDArray[Any]) -> Any:
        y, x = ndimage.distance_transform_edt(~side, return_distances=False, return_indices=True)
        return np.square(colours - colours[:, y, x]).sum(axis=0)

    return np.asarray(~clear & (unlike(core) <= unlike(clear)))


@node("learn.fill", version=2, title="Fill masked pixels")
def fill(
    image: Images, mask: Image, network: Network | None = None, *, any_picture: bool = False
) -> Annotated[Array, AxesOf("image")]:
    """Replace the masked pixels of a picture, and no others.

    The biharmonic fill is that of Damelin and Hoang (2018).

    Parameters
    ----------
    image
        In colour or grey.
    mask
        Above 0 where to fill.
    network
        A context encoder, which needs the extra "learn". Without one, the fill is biharmonic.
    any_picture
        As for Find accessories.

    Returns
    -------
    result
        The picture.
    """
    from scipy import ndimage

    (colours, full), holes = colours_of(image), mask.data > 0
    if holes.shape != image.shape[-2:]:
        raise AflakError(
            f"A mask of shape {holes.shape} does not fit a picture of shape {image.shape}."
        )
    if network:
        _check_domain(network, image, any_picture)
    if not holes.any():
        return image
    # What a mask misses of an accessory's rim would be spread over the hole.
    unsure = ndimage.maximum_filter(holes, 1 + 2 * round(min(holes.shape) / (1.5 * SIDE)))
    painted = full * (
        _encoded(colours, unsure, network) if network else _biharmonic(colours, unsure)
    )
    return image.derive(
        np.where(holes, painted if image.ndim == 3 else painted.mean(axis=0), image.data).astype(
            image.dtype
        )
    )


def _encoded(colours: NDArray[Any], holes: NDArray[Any], network: Network) -> NDArray[Any]:
    need_torch()
    from aflakpy_nodes.learn.training import applied, holed

    network.expect("context encoder")
    small = (
        resized(colours, SIDE, SIDE)[None],
        np.ceil(resized(holes, SIDE, SIDE) - 1e-3)[None, None],
    )
    return resized(applied(network, holed(*small))[0], *holes.shape)


def _biharmonic(colours: NDArray[Any], holes: NDArray[Any]) -> NDArray[Any]:
    from skimage.restoration import inpaint_biharmonic

    height, width = (round(n * min(1, np.sqrt(_MOST_FILLED / holes.size))) for n in holes.shape)
    small = resized(holes, height, width) > 0
    if small.all():
        raise AflakError("The mask covers the whole picture, so there is nothing to fill it from.")
    inpaint: Any = inpaint_biharmonic
    return resized(inpaint(resized(colours, height, width), small, channel_axis=0), *holes.shape)
