"""Keeps the signatures of a service's links on this machine, so that no result holds one.

A link is replaced by itself without its secrets, and with a fragment that says where it is kept.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from aflakpy.disk.atomic import write_cached
from aflakpy.disk.settings import data_folder
from aflakpy.network.addresses import is_address, without_secrets
from aflakpy.runtime.errors import NotFetchedError

# Narrower than what provenance leaves out: a "key" or a "code" more often names the file.
_SIGNED = re.compile(
    r"[?&;][^=?&;#/]*(signature|token|ticket|credential|hmac|jwt|\bsig)=|eyJ[\w-]+\.[\w-]+\."
    r"|://[^/?#:]*:[^/?#]*@",  # a password
    re.IGNORECASE,
)
_STAND_IN = re.compile(r"#signed-([0-9a-f]{16})-(\d{1,9})$")


def stand_ins(texts: Sequence[str]) -> list[str]:
    """Return the texts, with a stand-in for each that is a signed address."""
    links = dict.fromkeys(map(str.strip, texts))  # a column of fixed width pads them
    signed = [link for link in links if is_address(link) and _SIGNED.search(link)]
    if not signed:
        return list(texts)
    content = json.dumps(signed).encode()
    name = hashlib.sha256(content).hexdigest()[:16]
    write_cached(_file(name), content)
    public = {link: f"{without_secrets(link)}#signed-{name}-{n}" for n, link in enumerate(signed)}
    return [public.get(text.strip(), text) for text in texts]


def whole(address: str) -> str:
    """Return the link that a stand-in is for, or any other address as it is."""
    if not (found := _STAND_IN.search(address)):
        return address
    try:
        return _links(_file(found[1]))[int(found[2])]
    except (OSError, ValueError, IndexError):
        raise NotFetchedError(
            "its signature is kept only on the machine that asked the archive. Search again here"
        ) from None


@lru_cache(maxsize=4)
def _links(path: Path) -> list[str]:
    return list(json.loads(path.read_bytes()))


def _file(name: str) -> Path:
    """It lies with the answers that need it."""
    return data_folder() / "answers" / f"{name}.links"
