"""Orders macros' versions, which are free text."""

import re

from packaging.version import InvalidVersion, Version


def is_later(version: str, than: str) -> bool:
    """Compare as Python's packages do, or else by the numbers in them.

    No version at all is the earliest. Of two words, such as "draft" and "final", neither is later.
    """
    try:
        return Version(version) > Version(than)
    except InvalidVersion:
        ours, theirs = _numbers(version), _numbers(than)
        return ours > theirs if ours and theirs else bool(version.strip()) and not than.strip()


def is_same(version: str, other: str) -> bool:
    try:
        return Version(version) == Version(other)
    except InvalidVersion:
        return version.strip().casefold() == other.strip().casefold()


def following(version: str) -> str:
    """Return a later version, with its last number raised."""
    if last := re.search(r"\d{1,9}(?=\D*$)", version):
        raised = str(int(last[0]) + 1).zfill(len(last[0]))
        return version[: last.start()] + raised + version[last.end() :]
    return f"{version} 2" if version else "1.0"


def label(version: str) -> str:
    return f"version {version}" if version else "no version"


def _numbers(version: str) -> list[float]:
    return [float(digits) for digits in re.findall(r"\d+", version)]
