"""The architectures. Importing this imports torch."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

FEATURES = 64
_WIDTHS = (12, 24, 48)


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _enlarged(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0)


def four_blocks(colours: int) -> nn.Module:
    """Pooling comes before the normalisation, which then has a quarter of the work."""
    blocks = (
        nn.Sequential(
            nn.Conv2d(inputs, FEATURES, 3, padding=1),
            nn.MaxPool2d(2),
            nn.ReLU(inplace=True),
            nn.BatchNorm2d(FEATURES),
        )
        for inputs in (colours, FEATURES, FEATURES, FEATURES)
    )
    return nn.Sequential(*blocks, nn.Flatten())


class SegNet(nn.Module):
    """The decoder unpools to where the encoder found its maxima."""

    def __init__(self, colours: int) -> None:
        super().__init__()
        pairs = list(zip((colours, *_WIDTHS), _WIDTHS, strict=False))
        self.down = nn.ModuleList(_block(a, b) for a, b in pairs)
        self.up = nn.ModuleList(_block(b, max(a, _WIDTHS[0])) for a, b in reversed(pairs))
        self.head = nn.Conv2d(_WIDTHS[0], 1, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        places = []
        for block in self.down:
            maps, where = functional.max_pool2d(block(maps), 2, return_indices=True)
            places.append(where)
        for block in self.up:
            maps = block(functional.max_unpool2d(maps, places.pop(), [2, 2]))
        return torch.as_tensor(self.head(maps))


class RefineNet(nn.Module):
    """Each scale passes a residual unit, and is fused with the coarser path."""

    def __init__(self, colours: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            _block(a, b, 1 if a == colours else 2)
            for a, b in zip((colours, *_WIDTHS), _WIDTHS, strict=False)
        )
        self.residual = nn.ModuleList(_block(width, width) for width in reversed(_WIDTHS))
        self.context = nn.Sequential(nn.MaxPool2d(5, 1, 2), nn.Conv2d(_WIDTHS[-1], _WIDTHS[-1], 1))
        self.narrow = nn.ModuleList(
            nn.Conv2d(a, b, 1) for a, b in zip(_WIDTHS[::-1], (*_WIDTHS[-2::-1], 1), strict=True)
        )

    def forward(self, maps: Tensor) -> Tensor:
        scales = [maps := block(maps) for block in self.down]
        maps = self.context(maps)
        for residual, narrow in zip(self.residual, self.narrow, strict=True):
            maps = scales.pop() + maps
            maps = narrow(maps + residual(maps))
            maps = _enlarged(maps) if scales else maps
        return maps


class ContextEncoder(nn.Module):
    """Given a picture with a hole and the hole's mask, paints the picture from a coarse code."""

    def __init__(self, colours: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [_block(colours + 1, 16, 2), _block(16, 32, 2), _block(32, 64, 2)]
        )
        self.spread = nn.Linear(64, 64)  # across the 8 x 8 code, each channel on its own
        self.up = nn.ModuleList([_block(64, 32), _block(32, 16), _block(16, 16)])
        self.head = nn.Conv2d(16, 4 * colours, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        scales = [maps := block(maps) for block in self.down]
        maps = self.spread(maps.flatten(2)).view(maps.shape)
        for block in self.up:
            maps = block(maps + scales.pop())
            maps = _enlarged(maps) if scales else maps
        return torch.sigmoid(functional.pixel_shuffle(self.head(maps), 2))


ARCHITECTURES: dict[str, Callable[[int], nn.Module]] = {
    "four-block": four_blocks,
    "segnet": SegNet,
    "refinenet": RefineNet,
    "context encoder": ContextEncoder,
}
