"""Finds the files behind a DataLink address."""

from urllib.parse import urljoin

from aflakpy import http
from aflakpy_nodes.astro.archives.service import RefusedError, asking, votable_in


def linked_files(address: str) -> list[str]:
    """Return the addresses of the data set itself, and not of its previews or calibrations."""
    with asking(address, "The list of a data set's files") as service:
        service.session.params = {}  # the address is asked for as it is
        reply = service.get(address)
        found = votable_in(reply.content)
        if found.is_cut or reply.has_next_page:
            raise RefusedError("it cut its list of links short")
        columns = {name.lower(): cells.astype(str) for name, cells in found.table.columns.items()}
        if not columns.keys() >= {"access_url", "semantics"}:
            raise RefusedError("the reply is not a list of links")
        errors = columns.get("error_message", [""] * len(found.table))
        rows = list(zip(columns["semantics"], columns["access_url"], errors, strict=True))
        own = [(url.strip(), error) for meaning, url, error in rows if meaning.endswith("#this")]
        files = [urljoin(reply.address, url) for url, _ in own if url]
        if said := next((row[-1] for row in (own if files else rows) if row[-1]), ""):
            raise RefusedError(f"it says: {said:.300}")
        if not files:
            raise RefusedError("none of its links is to the data set itself")
        return http.listed_by(address, files)
