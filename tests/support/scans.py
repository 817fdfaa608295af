"""The Stanford range scans, with their true poses."""

import json

import numpy as np
from scipy.spatial.transform import Rotation

from aflakpy import InputFile
from aflakpy_nodes import clouds
from tests.support.outside import shared


def scan_pair(source, target, seed):
    """Return the source in a random pose, the target, and the true transform between them."""
    folder = shared(f"data/registration/{'bunny' if source.startswith('bun') else 'dragon'}")
    names = [
        name if name.startswith("bun") else f"dragonStandRight_{name}" for name in (source, target)
    ]
    to_world = json.loads((folder / "ground_truth.json").read_text())["scan_to_world"]
    ours, theirs = (clouds.read(InputFile(str(folder / f"{name}.ply"))) for name in names)
    random, pose = np.random.default_rng(seed), np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.random(rng=random).as_matrix(), random.normal(0, 0.1, 3)
    truth = np.linalg.inv(to_world[names[1]]) @ to_world[names[0]] @ np.linalg.inv(pose)
    return ours.moved(pose), theirs, truth


def registered(source, target):
    described = clouds.describe(source, target)
    transform = clouds.refine(
        source, target, clouds.search_supervoxels(*described), described.voxel
    )
    return transform.data, clouds.assess(source, target, transform, voxel=described.voxel)


def degrees_apart(pose, truth):
    return np.degrees(Rotation.from_matrix(pose[:3, :3] @ truth[:3, :3].T).magnitude())
