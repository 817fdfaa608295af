"""Nodes for an image codec built on learned sparse dictionaries."""

from aflakpy_nodes.codec.coding import (
    bd_rate,
    broken_stick,
    decode,
    eight_bits,
    encode,
    psnr,
    rate_distortion,
    read_stream,
)
from aflakpy_nodes.codec.learning import (
    atom_features,
    code_tables,
    overcomplete_dct,
    train_dictionaries,
)
from aflakpy_nodes.codec.samples import coffee, photographs

__subject__ = "Image coding"
__author__ = "The aflakpy developers"
__all__ = [
    "atom_features",
    "bd_rate",
    "broken_stick",
    "code_tables",
    "coffee",
    "decode",
    "eight_bits",
    "encode",
    "overcomplete_dct",
    "photographs",
    "psnr",
    "rate_distortion",
    "read_stream",
    "train_dictionaries",
]
