"""Clouds in and out of files."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from aflakpy import AflakError, InputFile, load_sample, node, reader, reading
from aflakpy_nodes.clouds.cloud import Cloud
from aflakpy_nodes.clouds.readers import read_columns


@reader(".ply", ".pcd", ".xyz", ".npz", default=True)
@node("clouds.read", version=1, title="Read point cloud")
def read(file: InputFile) -> Cloud:
    """Open a PLY, PCD, XYZ or NPZ file, with any normals, colours and labels.

    Points that are not finite are dropped. An NPZ file has the key "xyz", of any shape that ends in
    3. Any other file is a table whose columns are named x, y and z, or else come first.

    Parameters
    ----------
    file
        The file, or sample:room, sample:left_scan or sample:right_scan.

    Returns
    -------
    result
        The points.
    """
    if file.sample:
        return load_sample(file.sample, Cloud)
    with reading(file.path, "a point cloud"):
        columns = read_columns(file.path)
        if not {"x", "y", "z"} <= columns.keys():
            raise AflakError("it has no x, y and z")
        xyz = np.column_stack([columns[name].astype(np.float64) for name in "xyz"])
        valid = np.isfinite(xyz).all(axis=1)

        def stacked(*names: str) -> Any:
            is_there = set(names) <= columns.keys()
            return np.column_stack([columns[n][valid] for n in names]) if is_there else None

        normals, colours = stacked("nx", "ny", "nz"), stacked("red", "green", "blue")
        if normals is not None:
            lengths = np.linalg.norm(normals, axis=1, keepdims=True)
            normals = normals / lengths.astype(np.float64) if (lengths > 0).all() else None
        labels = columns.get("label")
        return Cloud(
            xyz[valid],
            normals,
            colours.astype(np.uint8)
            if colours is not None and colours.dtype.kind in "ui" and colours.max(initial=0) < 256
            else None,
            labels[valid].astype(np.int64)
            if labels is not None and labels.dtype.kind in "ui"
            else None,
        )


@node("clouds.save_as", version=1, title="Point cloud format")
def save_as(cloud: Cloud, *, format: Literal["ply", "pcd", "xyz", "npz"] = "ply") -> Cloud:
    """Choose the format in which a cloud is written when it reaches an output.

    Parameters
    ----------
    cloud
        The points.
    format
        XYZ keeps only the coordinates.

    Returns
    -------
    result
        The same points.
    """
    return replace(cloud, format=format)
