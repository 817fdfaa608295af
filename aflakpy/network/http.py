"""The one way in which requests are made. Import it on first use, since that is slow."""

import ipaddress
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import requests
import urllib3

from aflakpy import __version__
from aflakpy.network import signed
from aflakpy.network.addresses import host_of, is_address, without_secrets
from aflakpy.network.permission import ensure_may_fetch
from aflakpy.runtime.context import progress, warn
from aflakpy.runtime.errors import AflakError
from aflakpy.runtime.errors import NotFetchedError as NotFetchedError

PATIENCE = 30.0  # seconds of silence
PAUSE = 1.0  # seconds before the first retry
ATTEMPTS = 3
SLOWEST = 200  # bytes a second, under which a reply counts as stalled
_BUSY = 408, 429, 500, 502, 503, 504


class InterruptedReplyError(NotFetchedError):
    """The reply may well be whole if it is asked for again."""


class Session(requests.Session):
    """Reaches the host of one address that the user allows, and wherever that sends it on to."""

    def __init__(self, address: str, what: str) -> None:
        ensure_may_fetch(address, what)
        super().__init__()
        self._host, self._what, self.max_redirects = host_of(address), what, 8
        self.headers["User-Agent"] = f"aflakpy/{__version__}"

    def request(self, method: Any, url: Any, *args: Any, **options: Any) -> requests.Response:
        url = signed.whole(url)
        if host_of(url) != self._host:
            ensure_may_fetch(url, self._what)
        options["timeout"] = options.get("timeout") or PATIENCE
        return super().request(method, url, *args, **options)

    def get_redirect_target(self, resp: requests.Response) -> str | None:
        if target := super().get_redirect_target(resp):
            resp.raw.close()  # or its body, which may have no end, would be read
        return target

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        """`requests` calls this before it follows a redirection."""
        old, new = response.request.url, prepared_request.url
        is_downgrade = old.startswith("https") and not new.startswith("https")
        if not is_address(new) or is_downgrade or (_is_local(new) and not _is_local(old)):
            raise NotFetchedError(
                f"{host_of(old)} redirects to {without_secrets(new):.200}, which is not followed "
                "unless you give that address yourself."
            )
        super().rebuild_auth(prepared_request, response)


class Pace:
    """Judges a reply's speed once in every so many seconds."""

    def __init__(self, seconds: float, received: int = 0) -> None:
        self._seconds, self._since, self._before = seconds, time.monotonic(), received

    def has_stalled(self, received: int) -> bool:
        if (spent := time.monotonic() - self._since) <= self._seconds:
            return False
        gained = received - self._before
        self._since, self._before = time.monotonic(), received
        return gained < SLOWEST * spent


def check_status(response: requests.Response) -> None:
    if not response.ok:
        kind = InterruptedReplyError if response.status_code in _BUSY else NotFetchedError
        said = f"the server answers {response.status_code} {response.reason or '':.80}".strip()
        raise kind(
            f"{said} (a login can be kept in ~/.netrc)" if response.status_code == 401 else said
        )


@contextmanager
def explained() -> Iterator[None]:
    """Give our own errors for the libraries', whose messages repeat the address's secrets."""
    try:
        yield
    except requests.TooManyRedirects:
        raise NotFetchedError("it redirects without end") from None
    except requests.exceptions.SSLError:
        raise NotFetchedError("its certificate cannot be verified") from None
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        raise InterruptedReplyError(f"the server was silent for {PATIENCE:g} seconds") from None
    except requests.ConnectionError:
        raise InterruptedReplyError("the server cannot be reached, or hung up") from None
    except (requests.exceptions.ChunkedEncodingError, urllib3.exceptions.HTTPError):
        raise InterruptedReplyError("the connection was dropped") from None
    except requests.RequestException as error:
        raise NotFetchedError(f"it cannot be asked for ({type(error).__name__})") from None


def pause(failures: int) -> None:
    """Wait longer after each failure. It can be cancelled."""
    until = time.monotonic() + PAUSE * 2 ** (failures - 1)
    while time.monotonic() < until:
        progress(0, 1)
        time.sleep(0.02)


def listed_by(service: str, texts: Sequence[str]) -> list[str]:
    """Return a service's texts as they may stand in a result, and be fetched from there.

    A signed link gets a stand-in. A public service may no more name a local address than redirect
    to one, so those are emptied.
    """
    if not _is_local(service) and (local := set(filter(_names_a_local_host, texts))):
        example = f"{without_secrets(min(local)):.200}"
        warn(f"{host_of(service)} lists local addresses, such as {example}, which are left out.")
        texts = ["" if text in local else text for text in texts]
    return signed.stand_ins(texts)


def _names_a_local_host(text: str) -> bool:
    try:
        return is_address(text.strip()) and _is_local(text.strip().replace(" ", "%20"))
    except AflakError:  # it names none, and is never fetched
        return False


def _is_local(address: str) -> bool:
    host = host_of(address).rstrip(".")
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:  # numbers such as 0x7f.1 are addresses too, and no public name ends so
        last = host.rpartition(".")[2]
        return "." not in host or last in ("localhost", "local", "internal") or last[:1].isdigit()
