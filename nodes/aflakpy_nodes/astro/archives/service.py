"""Exchanges with one service: bounded in time and size, tried again, and quick to cancel."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit
from xml.etree import ElementTree

import numpy as np

from aflakpy import (
    AflakError,
    Table,
    ensure_room,
    http,
    progress,
    read_votable,
    without_secrets,
)

MOST_BYTES = 256 << 20
_COPIES = 8  # in memory, while a reply is parsed
_CHUNK = 1 << 20


class RefusedError(AflakError):
    """The service has answered, but with an error or with nonsense."""


class Reply(NamedTuple):
    content: bytes
    address: str  # after any redirection
    has_next_page: bool


class Service:
    """Makes no request until one is asked for. `base` is its address without login or query."""

    def __init__(self, address: str, what: str) -> None:
        self.session, parts = http.Session(address, what), urlsplit(address)
        self.base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self.session.params = own = parse_qs(parts.query, keep_blank_values=True)
        self.session.hooks["response"].append(_keep_the_query)
        if parts.username:
            self.session.auth = unquote(parts.username), unquote(parts.password or "")
        shown = parse_qs(urlsplit(without_secrets(address)).query)
        hidden = (value for name in own.keys() - shown for value in own[name])
        self._secrets = list(filter(None, [*hidden, unquote(parts.password or "")]))

    def move_to(self, address: str) -> None:
        """Go on at an address that the service gave. Another server gets no credentials."""
        if self.session.should_strip_auth(self.base, address):
            self.session.params, self.session.auth = {}, None

    def get(self, address: str, attempts: int = http.ATTEMPTS) -> Reply:
        return self.reply(partial(self.session.get, address, stream=True), attempts)

    def reply(self, send: Callable[[], Any], attempts: int = http.ATTEMPTS) -> Reply:
        """`send` makes a request through `session`, and leaves the body unread."""
        for failures in range(1, attempts):
            with suppress(http.InterruptedReplyError):
                return _Exchange(send).watched()
            http.pause(failures)
        try:
            return _Exchange(send).watched()
        except http.InterruptedReplyError as error:
            after = f", after {attempts} tries" if attempts > 1 else ""
            raise http.InterruptedReplyError(f"{error}{after}") from None

    def scrubbed(self, table: Table) -> Table:
        """The addresses that it lists may repeat our credentials, be signed, or be local."""
        columns = dict(table.columns)
        for name, cells in table.columns.items():
            if cells.dtype.kind == "U" and cells.ndim == 1:
                texts = cells.tolist()
                if any("://" in text for text in texts):
                    texts = http.listed_by(self.base, list(map(self._scrubbed, texts)))
                    columns[name] = np.array(texts, str)
        return replace(table, columns=columns)

    def _scrubbed(self, cell: str) -> str:
        is_ours = any(secret in unquote(cell) for secret in self._secrets)
        return without_secrets(cell) if is_ours else cell

    def described(self, error: AflakError) -> str:
        reason = without_secrets("".join(c if c.isprintable() else " " for c in str(error)))
        for secret in self._secrets:
            reason = reason.replace(secret, "…")
        return (
            f"No answer from {without_secrets(self.base)}: {' '.join(reason.split()).rstrip('.')}."
        )


@contextmanager
def asking(address: str, what: str) -> Iterator[Service]:
    """Yield the service, if the user allows it. Errors within name it, and none of its secrets."""
    service = Service(address, what)
    with service.session:
        try:
            yield service
        except (RefusedError, http.NotFetchedError) as error:
            raise type(error)(service.described(error)) from None


def _keep_the_query(response: Any, **_: object) -> None:
    """A TAP service that has moved, as to https, must be sent the query again and not a GET."""
    is_moved = response.status_code in (301, 302) and response.request.method == "POST"
    if is_moved and urlsplit(response.headers.get("Location", "")).path.endswith("sync"):
        response.status_code = 307


def votable_in(content: bytes) -> Any:
    try:
        return read_votable(content.removeprefix(b"\xef\xbb\xbf").lstrip())
    except AflakError as error:
        if type(error) is not AflakError:
            raise
        said = str(error).removeprefix("it holds a service's error: ")
        reason = f"it says: {said}" if said != str(error) else _not_understood(content, error)
        raise RefusedError(reason) from None


def xml_in(content: bytes) -> ElementTree.Element:
    """ElementTree opens no file or address that a document names."""
    try:
        return ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise RefusedError(_not_understood(content, error)) from None


def _not_understood(content: bytes, error: Exception) -> str:
    if not content.strip():
        return "the reply is empty"
    if b"<html" in content[:1000].lower():
        return "it sends a web page. Is this the service's own address, and does it need a login?"
    return f"the reply cannot be read, since {error}"


class _Exchange:
    """One request, made in a thread of its own so that a silent server cannot hold the node."""

    def __init__(self, send: Callable[[], Any]) -> None:
        self._send, self._received, self._is_wanted = send, bytearray(), True
        self._outcome = Future[Reply]()

    def watched(self) -> Reply:
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._run,), daemon=True).start()
        pace = http.Pace(2 * http.PATIENCE)
        try:
            while not wait([self._outcome], timeout=0.05).done:
                progress(done := len(self._received), done + 8 * _CHUNK)
                if pace.has_stalled(done):
                    raise http.NotFetchedError(f"it sends under {http.SLOWEST} bytes a second")
        finally:
            self._is_wanted = False
        return self._outcome.result()

    def _run(self) -> None:
        try:
            with http.explained(), self._send() as response:
                self._outcome.set_result(self._read(response))
        except BaseException as error:
            self._outcome.set_exception(error)

    def _read(self, response: Any) -> Reply:
        stated = response.headers.get("Content-Length", "")
        _admit(int(stated) if stated.isdecimal() else 0)
        while self._is_wanted and (chunk := response.raw.read1(_CHUNK, decode_content=True)):
            self._received += chunk
            _admit(len(self._received))
        content = bytes(self._received)
        try:
            http.check_status(response)
        except http.NotFetchedError as error:
            said = _complaint_in(content, response.headers.get("Content-Type", ""))
            kind = type(error) if isinstance(error, http.InterruptedReplyError) else RefusedError
            raise kind(f"{error}, and {said}" if said else str(error)) from None
        return Reply(content, response.url, "next" in response.links)


def _admit(size: int) -> None:
    if size > MOST_BYTES:
        raise RefusedError(
            f"the reply is over the limit of {MOST_BYTES >> 20} MiB. Ask for fewer rows or columns"
        )
    ensure_room(_COPIES * size, "The service's reply")


def _complaint_in(content: bytes, media_type: str) -> str:
    if b"VOTABLE" in content[:2000]:
        try:
            votable_in(content)
        except RefusedError as error:
            return str(error)
    text = content[:300].decode(errors="replace").strip()
    return f"it says: {text}" if text and media_type.startswith("text/plain") else ""
