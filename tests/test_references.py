"""The page of references names real nodes."""

import re

from aflakpy.packs.registry import installed
from tests.support.outside import ROOT


def test_every_node_that_has_a_reference_exists():
    named = re.findall(r"`([a-z]+\.\w+)`", (ROOT / "docs/references.md").read_text("utf-8"))
    assert set() < set(named) <= {node.id for node in installed().all()}
