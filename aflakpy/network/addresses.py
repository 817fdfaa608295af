"""What can be told of an http or https address without asking anyone."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from aflakpy.runtime.errors import AflakError

_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_IN_TEXT = re.compile(r"""(?:http|ftp)s?://[^\s"<>]*[^\s"'<>]""", re.IGNORECASE)
# A password with a / ? or # in it is told from a port by not being a number.
_USER = re.compile(r"(?<=://)(?:[^/?#]*|[^/?#:\[]*:(?!\d*(?:[/?#]|$))[^@]*)@")
_PAIR = re.compile(r"([?&;])([^=?&;#/]*)=([^?&;#]*)")
_SECRET_NAME = re.compile(
    r"token|secret|passw|pwd|auth(?!or(?!i))|credential|signature|session|cookie|ticket|jwt|^x-(amz|goog)-"
    r"|psw|hmac|key(id)?$|(^|[-_.])(sig|pat|tok|pass|user|username|login)(id)?$|^(access.?|api.?)?code$",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")  # a JSON web token, under any name
_FILE = re.compile(r"[^/]+\.(?!php$|cgi$|pl$|py$|jsp$|aspx?$)[A-Za-z]\w*$")
_LONGEST_NAME = 100


def is_address(text: object) -> bool:
    return isinstance(text, str) and bool(_ADDRESS.match(text))


def host_of(address: str) -> str:
    try:
        host = urlsplit(address).hostname
    except ValueError:
        host = None
    # Libraries disagree on where a backslash or a space ends the host.
    if not host or re.search(r"[\\\s]", re.split(r"[/?#]", address.partition("://")[2])[0]):
        raise AflakError(f'"{without_secrets(address):.200}" names no host.')
    return host


def without_secrets(text: str) -> str:
    """Take the credentials and tokens out of every address in a text."""

    def kept(pair: re.Match[str]) -> str:
        is_secret = _SECRET_NAME.search(unquote(pair[2])) or _TOKEN.search(pair[3])
        return ("?" if pair[1] == "?" else "") if is_secret else pair[0]

    def cleaned(address: str) -> str:
        left = _PAIR.sub(kept, _USER.sub("", address, count=1).partition("#")[0])
        return _TOKEN.sub("", left).replace("?&", "?").removesuffix("?")

    text = _IN_TEXT.sub(lambda address: cleaned(address[0]), text)
    return cleaned(text) if is_address(text) else text  # one that is typed may have spaces


def file_name(address: str) -> str:
    """Return a name that is safe on any system, with the suffix by which a reader is chosen."""
    place, _, query = without_secrets(address).partition("?")
    last = unquote(place.partition(";")[0].rstrip("/").rpartition("/")[2])
    names = map(_FILE.search, [last, *(value for _, value in parse_qsl(query))])
    name = next((found[0] for found in names if found), last)  # as in get?file=cube.fits
    return re.sub(r"[^\w.+-]+", "_", name, flags=re.ASCII)[-_LONGEST_NAME:].strip(".") or "download"
