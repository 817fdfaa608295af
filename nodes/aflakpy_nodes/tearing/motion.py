"""A sheet between two grips, relaxing one step at a time.

The paper moves each vertex by its force, which diverges. Here a fragment has a mass in proportion
to the springs on it, which makes every step stable, and a little damping. The damping acts on
what a fragment does beyond its share of the grips' motion, so a steady pull meets no drag.
"""

import numpy as np

from aflakpy import AflakError, Numbers, blocks
from aflakpy_nodes.tearing import kernels
from aflakpy_nodes.tearing.sheet import Sheet, middles

GRIP = 0.5  # mm of each end
KEEP = 0.997  # of the speed, from one step to the next
_MASS = 1.5  # for each unit of stiffness. Under about 1, steps diverge
_LINKS_PER_TASK = 100_000  # below which a thread costs more than it saves


class Motion:
    def __init__(self, sheet: Sheet) -> None:
        self.ends = sheet.ends.copy()
        self.pairs = np.array(sheet.pairs)
        self.springs = sheet.springs.copy()
        self.speeds, self.forces = np.zeros((2, *self.ends.shape), np.float32)
        heights, owners = middles(self.ends)[:, 1], self.pairs.ravel()
        self.grips = 1.0 * (heights > sheet.size[1] - GRIP) - (heights < GRIP)
        stiffness = np.bincount(
            owners, (self.springs[:, 3:4] * (1 + self.springs[:, :2] ** 2)).ravel(), len(heights)
        )
        inverse_mass = (self.grips == 0) / (_MASS * (stiffness + kernels.FIBRE_STIFFNESS))
        lengths = np.hypot(*(self.ends[:, 2:] - self.ends[:, :2]).T)
        shares = np.clip((heights - sheet.size[1] / 2) / (sheet.size[1] / 2 - GRIP), -1, 1)
        self.bodies = np.column_stack([lengths, inverse_mass, shares]).astype(np.float32)
        self._heights = heights
        order = np.argsort(owners, kind="stable").astype(np.int32)
        self._offsets = np.r_[0, np.cumsum(np.bincount(owners, minlength=len(heights)))]
        self._plugs, signs = order // 2, (1 - 2 * (order % 2)).astype(np.float32)
        self._levers = np.column_stack([signs, signs * self.springs[self._plugs, order % 2]])
        self._pulls = np.zeros((len(self.pairs), 2), np.float32)
        self._held = np.flatnonzero(self.grips)
        self._tasks = blocks.slabs((max(1, len(self.pairs) // _LINKS_PER_TASK), blocks.SLAB_PIXELS))
        if self.pieces() is not None:
            raise AflakError("The fibres do not join the two ends. Make the sheet denser.")

    def step(self, drive: float) -> None:
        """Move each grip outwards by `drive`."""

        def share(block: blocks.Block, total: int) -> slice:
            return slice(
                *(
                    total * n // len(self._tasks)
                    for n in (block.index[0].start, block.index[0].stop)
                )
            )

        def pull(block: blocks.Block) -> None:
            own = share(block, len(self.pairs))
            kernels.pull_links(self.ends, self.pairs[own], self.springs[own], self._pulls[own])

        def move(block: blocks.Block) -> None:
            own = share(block, len(self.ends))
            state = self.ends[own], self.speeds[own], self.forces[own], self.bodies[own]
            wiring = self._offsets[own.start :], self._plugs, self._levers, self._pulls
            kernels.move_fragments(*state, *wiring, np.float32(KEEP), np.float32(drive))

        run = blocks.each_block if len(self._tasks) > 1 else map
        for work in (pull, move):
            list(run(work, self._tasks))

    def share_out(self, travel: float) -> None:
        """Let each fragment go on as it has so far, while the grips went `travel`."""
        shares = np.clip((middles(self.ends)[:, 1] - self._heights) / travel, -1, 1)
        self.bodies[:, 2] = np.where(self.grips, self.grips, shares)

    def tension(self) -> float:
        """Return the mean of the forces on the two grips."""
        return float(-self.grips[self._held] @ self.forces[self._held, 1::2].sum(axis=1) / 2)

    def pieces(self) -> Numbers | None:
        """Return -1 or 1 for each fragment that hangs on a grip, or None if the two are joined."""
        from scipy.sparse import coo_array, csgraph

        intact = self.pairs[self.springs[:, 3] > 0]
        graph = coo_array((np.ones(len(intact), bool), tuple(intact.T)), (len(self.ends),) * 2)
        labels = csgraph.connected_components(graph, directed=False)[1]
        lower, upper = (np.isin(labels, labels[self.grips == side]) for side in (-1, 1))
        return None if (lower & upper).any() else 1 * upper - lower
