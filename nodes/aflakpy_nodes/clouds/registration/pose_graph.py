"""Scans as the nodes of a graph, whose links are the poses measured between pairs of them."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from aflakpy import Floats, progress
from aflakpy_nodes.clouds import geometry
from aflakpy_nodes.clouds.registration.alignment import motion_slopes
from aflakpy_nodes.clouds.registration.scan import (
    LEAST_AGREEMENT,
    LEAST_OVERLAP,
    Scan,
    Verdict,
    judged,
    refined,
)
from aflakpy_nodes.clouds.registration.search import attempts, quick_voxel

Poses = dict[int, Floats]  # by the scan's number, into a frame that they share

_ANCHORS = 50
_ROUNDS = 5
_SAME_VIEW = 0.99  # of each of two scans, within a voxel of the other


class Link(NamedTuple):
    source: int
    target: int
    pose: Floats
    anchors: Floats  # some of the source's points in the overlap
    verdict: Verdict

    def ends(self, poses: Poses) -> tuple[Floats, Floats]:
        """Return where the source's pose puts the anchors, and where the target's does."""
        by_target = poses[self.target] @ self.pose
        return (
            geometry.applied(poses[self.source], self.anchors),
            geometry.applied(by_target, self.anchors),
        )

    def gap(self, poses: Poses) -> float:
        """Return by how far the poses miss this link, as a root mean square."""
        ours, theirs = self.ends(poses)
        return float(np.sqrt(np.square(ours - theirs).sum(axis=1).mean()))


class Group(NamedTuple):
    """Scans that have been joined to each other."""

    poses: Poses
    links: list[Link]


def joined_groups(scans: Mapping[int, Scan], voxel: float) -> list[Group]:
    """Join groups until no pair of scans can join two more, and return those of several scans.

    Only pairs of different groups are searched, first all quickly and then all thoroughly. Scans
    are usually numbered as they were taken, so neighbours in number come first.
    """
    groups = {number: Group({number: np.eye(4)}, []) for number in scans}
    pairs = sorted(itertools.combinations(scans, 2), key=lambda pair: pair[1] - pair[0])
    searches = itertools.product((quick_voxel(voxel, *scans.values()), None), pairs)
    for done, (coarse, (target, source)) in enumerate(searches):
        if groups[source] is groups[target]:
            continue
        progress(done, 2 * len(pairs))
        for winner, verdict in attempts(scans[source], scans[target], voxel, coarse):
            if verdict.doubt or (coarse and not verdict.is_sure):
                continue
            ours, theirs = groups[source], groups[target]
            motion = theirs.poses[target] @ winner.pose @ np.linalg.inv(ours.poses[source])
            moved = Group({n: motion @ pose for n, pose in ours.poses.items()}, ours.links)
            if group := _united(moved, theirs, scans, voxel):
                groups |= dict.fromkeys(group.poses, group)
                break
    return [group for n, group in groups.items() if group.links and n == min(group.poses)]


def repeats(group: Group, scans: Mapping[int, Scan], voxel: float) -> dict[int, int]:
    """For each scan that shows just what an earlier one does, as a copy would, return that one."""

    def is_covered(number: int, by: int) -> bool:
        ours, theirs = (scans[n].thinned(voxel).moved(group.poses[n]).xyz for n in (number, by))
        return bool(np.isfinite(geometry.Neighbours(theirs)(ours, voxel)[0]).mean() >= _SAME_VIEW)

    found: dict[int, int] = {}
    for first, later in sorted(sorted((link.source, link.target)) for link in group.links):
        if (
            not {first, later} & found.keys()
            and is_covered(first, later)
            and is_covered(later, first)
        ):
            found[later] = first
    return found


def _united(ours: Group, theirs: Group, scans: Mapping[int, Scan], voxel: float) -> Group | None:
    """Return both as one, unless more of their surfaces cross than lie on each other."""
    meetings = list(_meetings(ours.poses, theirs.poses, scans, voxel))
    links = [link for link in meetings if not link.verdict.doubt]
    crossing = [link for link in meetings if link.verdict.agreement < LEAST_AGREEMENT]
    if sum(link.verdict.near for link in links) <= sum(link.verdict.near for link in crossing):
        return None
    links = [*ours.links, *theirs.links, *links]
    return Group(relaxed(ours.poses | theirs.poses, links), links)


def _meetings(
    ours: Poses, theirs: Poses, scans: Mapping[int, Scan], voxel: float
) -> Iterator[Link]:
    """Refine every pair that the poses bring near each other. This is what closes loops."""
    for one, other in itertools.product(ours, theirs):
        source, target, pose = scans[one], scans[other], np.linalg.inv(theirs[other]) @ ours[one]
        if judged(source, target, pose, voxel).near < LEAST_OVERLAP:
            continue
        pose, points = refined(source, target, pose, voxel), source.thinned(voxel).xyz
        nearest = geometry.Neighbours(target.thinned(voxel).xyz)
        shared = points[np.isfinite(nearest(geometry.applied(pose, points), voxel)[0])]
        anchors = np.random.default_rng(0).permutation(shared)[:_ANCHORS]
        yield Link(one, other, pose, anchors, judged(source, target, pose, voxel))


def relaxed(poses: Poses, links: list[Link]) -> Poses:
    """Return the poses that miss the links least, in the frame of the first scan.

    Gauss-Newton on the gaps between anchors, where a link weighs as much as its overlap.
    """
    numbers = sorted(poses)
    into_first = np.linalg.inv(poses[numbers[0]])
    poses = {number: into_first @ poses[number] for number in numbers} | {numbers[0]: np.eye(4)}
    columns = {number: 6 * place + np.arange(6) for place, number in enumerate(numbers)}
    pivot = links[0].ends(poses)[0].mean(axis=0)
    for _ in range(_ROUNDS):
        normal, pull = np.zeros((6 * len(numbers),) * 2), np.zeros(6 * len(numbers))
        for link in links:
            ours, theirs = link.ends(poses)
            sides = motion_slopes(ours - pivot), -motion_slopes(theirs - pivot)
            slopes = np.concatenate(sides, axis=-1).reshape(-1, 12)
            weight = link.verdict.overlap / len(ours)
            both = np.concatenate([columns[link.source], columns[link.target]])
            normal[np.ix_(both, both)] += weight * slopes.T @ slopes
            pull[both] += weight * slopes.T @ (theirs - ours).ravel()
        steps = np.linalg.solve(normal[6:, 6:], pull[6:]).reshape(-1, 6)
        motions = geometry.rigid(steps[:, :3], pivot, steps[:, 3:])
        poses |= {n: motion @ poses[n] for n, motion in zip(numbers[1:], motions, strict=True)}
    return poses
