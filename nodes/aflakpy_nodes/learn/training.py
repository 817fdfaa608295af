"""The one training loop, with early stopping. Importing this imports torch.

Nothing here draws from torch's global generator, which other threads may be using.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.adam import adam

from aflakpy import AflakError, progress
from aflakpy_nodes.learn.model import Network
from aflakpy_nodes.learn.networks import ARCHITECTURES, FEATURES

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_HELD_OUT, _MOST_HELD_OUT = 0.2, 3000
_PATIENCE = 2  # epochs without improvement that are borne
_PIXELS_AT_ONCE = 1 << 18
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}

Rows = NDArray[np.intp]
Loss = Callable[[nn.Module, Rows, np.random.Generator | None], Tensor]  # no generator in validation


@dataclass(frozen=True)
class Course:
    architecture: str
    epochs: int
    batch: int
    rate: float
    seed: tuple[int, ...]
    report: Callable[[float], None] = lambda share: progress(share, 1)


class _Adam:
    """torch's own class imports triton, which crashes a process that has a Mesa window open."""

    def __init__(self, module: nn.Module) -> None:
        self._weights: list[Tensor] = list(module.parameters())
        self._means, self._squares = (list(map(torch.zeros_like, self._weights)) for _ in range(2))
        self._steps = [torch.zeros((), device=DEVICE) for _ in self._weights]

    def step(self, loss: Tensor, rate: float) -> None:
        for weight in self._weights:
            weight.grad = None
        torch.autograd.backward(loss)
        slopes = [torch.as_tensor(weight.grad) for weight in self._weights]
        state = self._weights, slopes, self._means, self._squares, list[Tensor](), self._steps
        with torch.no_grad():
            adam(*state, fused=True, lr=rate, amsgrad=False, maximize=False, **_ADAM)


def tensor(values: NDArray[Any]) -> Tensor:
    made = torch.from_numpy(np.array(values)).to(DEVICE)
    return made.contiguous(memory_format=torch.channels_last) if made.ndim == 4 else made


def trained(
    course: Course, shape: tuple[int, ...], loss: Loss, head: nn.Module | None = None
) -> Network:
    """Train a network.

    `shape` is that of the pictures. `head` is trained too, and then thrown away.
    """
    count, colours, side, _ = shape
    if count < 10:
        raise AflakError(f"{count} pictures are too few to train on and to validate with.")
    random, body = np.random.default_rng(course.seed), ARCHITECTURES[course.architecture](colours)
    module = _initialised(nn.Sequential(body, head or nn.Identity()), random)
    held, rows = np.split(
        random.permutation(count), [min(_MOST_HELD_OUT, round(_HELD_OUT * count))]
    )
    batches = max(1, len(rows) // course.batch)
    optimiser = _Adam(module)
    losses, best = list[float](), {}
    for epoch in range(course.epochs):
        module.train()
        for number, batch in enumerate(np.array_split(random.permutation(rows), batches)):
            done = (epoch + number / batches) / course.epochs
            course.report(done)
            rate = course.rate * min(0.05 + done / 0.05, 1, 2 * (1 - done))
            optimiser.step(loss(module, batch, random), rate)
        module.eval()
        with torch.no_grad():
            losses.append(
                float(
                    np.mean(
                        [
                            loss(module, part, None).item()
                            for part in np.array_split(held, 1 + len(held) // 256)
                        ]
                    )
                )
            )
        if losses[-1] <= min(losses):
            best = {name: value.cpu().numpy().copy() for name, value in body.state_dict().items()}
        if len(losses) - 1 - np.argmin(losses) > _PATIENCE:
            break
    if not best:
        raise AflakError("The training diverged.")
    return Network(course.architecture, side, colours, best, tuple(losses))


def _initialised(module: nn.Module, random: np.random.Generator) -> nn.Module:
    generator = torch.Generator().manual_seed(int(random.integers(2**62)))
    for part in module.modules():
        if isinstance(part, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(part.weight, generator=generator)
            if part.bias is not None:
                nn.init.zeros_(part.bias)
    return _placed(module)


def _placed(module: nn.Module) -> nn.Module:
    return module.to(DEVICE).to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def applied(network: Network, pictures: NDArray[np.float32]) -> NDArray[np.float32]:
    module = ARCHITECTURES[network.architecture](network.colours)
    module.load_state_dict({name: torch.tensor(value) for name, value in network.weights.items()})
    module = _placed(module).eval()
    parts = np.array_split(pictures, 1 + pictures[:, 0].size // _PIXELS_AT_ONCE)
    results = []
    with torch.no_grad():
        for done, part in enumerate(parts):
            progress(done, len(parts))
            results.append(module(tensor(part)).cpu().numpy())
    return np.concatenate(results)


def jittered(pictures: Tensor, random: np.random.Generator, degrees: float, shift: float) -> Tensor:
    """Turn, stretch and shift each picture a little."""
    angles = np.radians(random.uniform(-degrees, degrees, len(pictures)))
    maps = random.uniform(-shift, shift, (len(pictures), 2, 3)) * (1, 1, 2)
    maps[:, :, :2] += np.array(
        [[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]]
    ).transpose(2, 0, 1)
    grid = functional.affine_grid(
        tensor(maps.astype(np.float32)), list(pictures.shape), align_corners=False
    )
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def classifier(
    course: Course, pictures: NDArray[np.float32], classes: Rows, degrees: float, shift: float
) -> Network:
    def loss(module: nn.Module, rows: Rows, random: np.random.Generator | None) -> Tensor:
        batch = (
            jittered(tensor(pictures[rows]), random, degrees, shift)
            if random
            else tensor(pictures[rows])
        )
        return functional.cross_entropy(module(batch), tensor(classes[rows]))

    return trained(
        course,
        pictures.shape,
        loss,
        nn.Linear(FEATURES * (pictures.shape[-1] // 16) ** 2, classes.max() + 1),
    )


def segmenter(course: Course, pictures: NDArray[np.float32], masks: NDArray[np.float32]) -> Network:
    """Accessories are few pixels, so the Dice loss is added to the cross-entropy."""

    def loss(module: nn.Module, rows: Rows, _random: object) -> Tensor:
        logits, truth = module(tensor(pictures[rows])), tensor(masks[rows])
        dice = (2 * (logits.sigmoid() * truth).sum() + 1) / (
            logits.sigmoid().sum() + truth.sum() + 1
        )
        return torch.as_tensor(
            functional.binary_cross_entropy_with_logits(logits, truth) + 1 - dice
        )

    return trained(course, pictures.shape, loss)


def filler(course: Course, pictures: NDArray[np.float32], masks: NDArray[np.float32]) -> Network:
    def loss(module: nn.Module, rows: Rows, random: np.random.Generator | None) -> Tensor:
        holes = masks[random.integers(len(masks), size=len(rows)) if random else rows % len(masks)]
        errors = (module(tensor(holed(pictures[rows], holes))) - tensor(pictures[rows])) ** 2
        return torch.as_tensor((errors * (tensor(holes) + 0.02)).sum() / (holes.sum() + 1))

    return trained(course, pictures.shape, loss)


def holed(pictures: NDArray[np.float32], holes: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.concatenate([(pictures - 0.5) * (1 - holes), holes], axis=1)
