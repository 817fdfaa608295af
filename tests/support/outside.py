"""What the tests need from outside the repository. In CI, its absence is a failure."""

import json
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared(relative):
    if not (SHARED / relative).exists():
        unavailable(f"../shared/{relative} is absent")
    return SHARED / relative


def real_fits(name):
    return shared(f"data/fits/{name}")


def facts_about(name):
    expected = json.loads(real_fits("expected.json").read_text())
    return (expected["cubes"] | expected["other_files"])[name]


def program(name):
    return shutil.which(name) or unavailable(f"the program {name} is not installed")
