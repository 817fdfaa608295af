"""Fingerprints say what a value is, wherever and whenever it was computed."""

import hashlib
from collections.abc import Mapping

from aflakpy.engine.plan import Address, NodePath, Step
from aflakpy.packs.registry import Registry
from aflakpy.types.codec import fingerprint_of
from aflakpy.types.contents import files_in
from aflakpy.types.inputs import Identity, InputFile
from aflakpy.types.registry import is_scalar, kind_of, to_text


def fingerprint(
    step: Step,
    upstream: Mapping[NodePath, str],
    identities: Mapping[InputFile, Identity],
    registry: Registry,
) -> str:
    if step.type is None:
        return _hash(step.fault)
    parts: list[object] = [step.type.id, step.type.version, registry.code_of(step.type)]
    for name, feed in step.feeds.items():
        if isinstance(feed, Address):
            parts.append((name, "link", upstream[feed.path], feed.port))
        elif feed.origin:
            parts.append((name, "link", *feed.origin))
        else:
            versions = [
                registry.sample_digest(file.sample) if file.sample else identities[file]
                for file in files_in(feed.value)
            ]
            parts.append((name, "value", _content(feed.value), versions))
    return _hash(parts)


def _content(value: object) -> str:
    """Return text that two values share only if they are the same in type and content."""
    return f"{kind_of(value)} {to_text(value)}" if is_scalar(value) else fingerprint_of(value)


def _hash(parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
