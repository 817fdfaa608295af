"""Browsing collections of macros, publishing to them, and taking their newer versions."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from aflakpy.disk.settings import Settings
from aflakpy.editor.commands.macro_sharing import abridged, ask_about, keep, place, tell_shared
from aflakpy.editor.controls.dialogs import Question, Sheet
from aflakpy.editor.controls.rows import Field, Item, Listing, Note, Row
from aflakpy.editor.session.session import Session
from aflakpy.graph import macros
from aflakpy.graph.differences import differences
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Graph
from aflakpy.library import checkouts, macro_library, publishing, requirements, sharing, updates
from aflakpy.library.macro_library import ConflictError, Entry
from aflakpy.library.publishing import VersionError
from aflakpy.library.sharing import Catalogue
from aflakpy.library.updates import Comparison

_SHARED = "Shared macros"


class _Chooser(Sheet):
    """A list with fields that change it, so Enter in one of them leaves it open."""

    @property
    def takes_enter(self) -> bool:
        return False


def collection_items(session: Session, at: Point, macro: Graph) -> list[Item]:
    """`macro` is the selected one, or the graph on the canvas."""
    is_macro = bool(macro.about.uuid)
    return [
        Item("Publish…", partial(_choose_collection, session, macro), enabled=is_macro),
        Item("Compare with the collection…", partial(_compare, session, macro), enabled=is_macro),
        Item("Shared macros…", partial(browse, session, at)),
        Item("Update your library…", partial(_list_updates, session)),
    ]


def browse(session: Session, at: Point) -> None:
    words: list[str] = []

    def subscribe(text: str) -> None:
        def remember(_: object) -> None:
            settings = Settings.load()
            settings.collections = list(dict.fromkeys([*settings.collections, location]))
            settings.save()
            if getattr(session.dialog, "title", "") == _SHARED:
                session.dialog = None
            browse(session, at)

        location = checkouts.normalised(text.strip())
        session.in_background(partial(sharing.whole_catalogue, [location]), remember)

    def search(text: str) -> None:
        words[:] = text.split(" ")

    def item(entry: Entry, comparison: Comparison | None) -> Item:
        about, add = entry.macro.about, partial(updates.install, entry)
        return Item(
            f"{about.name} {about.version}",
            partial(keep, session, add, partial(place, session, at)),
            f"[{_standing(comparison)}] {about.summary}" if comparison else about.summary,
        )

    def rows(found: Catalogue, compared: dict[str, Comparison]) -> list[Row]:
        matches = sharing.search(words, found.entries)
        advice = "Click one to install it." if found.entries else "No collection offers any yet."
        return [
            Field("search", "", " ".join(words), search, "search", hint="Search"),
            Listing(tuple(item(e, compared.get(e.macro.about.uuid)) for e in matches), lines=10),
            Note(advice, "dim"),
            *_warnings(found),
            Field("subscribe", "Subscribe to", "", subscribe, hint="a folder or a git address"),
        ]

    def sheet(found: Catalogue) -> Sheet:
        compared = updates.comparisons(macro_library.entries(), found.entries)
        return _Chooser(_SHARED, partial(rows, found, compared), 640)

    _show_fetched(session, Settings.load().collections, sheet)


def _standing(comparison: Comparison) -> str:
    if comparison.is_same:
        return "installed"
    return "newer than yours" if comparison.is_newer else "differs from yours"


def _list_updates(session: Session) -> None:
    def sheet(found: Catalogue) -> Sheet:
        compared = updates.comparisons(macro_library.entries(), found.entries).values()
        items = tuple(
            Item(each.own.macro.about.name, partial(offer, found, each), each.mark)
            for each in compared
            if each.is_newer
        )
        advice = "Click one to see what changes." if items else "No collection has anything newer."
        rows: list[Row] = [Note(advice), Listing(items), *_warnings(found)]
        return Sheet("Update your library", lambda: rows, 640)

    def offer(found: Catalogue, comparison: Comparison) -> None:
        def back(_: object = None) -> None:
            session.show(sheet(found))

        old, new = comparison.own.macro, comparison.offered.macro
        take = partial(keep, session, partial(updates.install, comparison.offered), back)
        if comparison.may_be_edited:
            take()  # which asks, with the changes
            return
        text = f"{abridged(differences(old, new))}\n{requirements.summary(new, session.registry)}"
        answers = Item("Not now", back), Item("Update", take)
        session.show(Question(f'Update "{old.about.name}"?', text, *answers))

    _show_fetched(session, Settings.load().collections, sheet)


def _compare(session: Session, macro: Graph) -> None:
    def sheet(found: Catalogue) -> Sheet:
        if offered := macro_library.with_uuid(macro.about.uuid, found.entries):
            lines = differences(macro, offered.macro) or ["No differences."]
            text = abridged([f"From this one to the copy in {offered.source}:", *lines])
        else:
            text = "No collection has it."
        return Sheet(f'Compare "{macro.about.name}"', lambda: [Note(text), *_warnings(found)], 640)

    _show_fetched(session, sharing.sources_of(macro, Settings.load().collections), sheet)


def _show_fetched(
    session: Session, locations: Iterable[str], sheet: Callable[[Catalogue], Sheet]
) -> None:
    session.in_background(
        partial(sharing.catalogue, locations),
        lambda found: session.interrupt(lambda: session.show(sheet(found))),
    )


def _warnings(found: Catalogue) -> list[Note]:
    return [Note(abridged(found.warnings), "warning")] if found.warnings else []


def _choose_collection(session: Session, macro: Graph) -> None:
    places = dict.fromkeys(sharing.sources_of(macro, Settings.load().collections))
    needs = Note(requirements.summary(macro, session.registry), "dim")

    def add(text: str) -> None:
        """Only a click publishes, since text is also committed when the sheet is left."""
        if text.strip():
            places[checkouts.normalised(text.strip())] = None

    def rows() -> list[Row]:
        items = tuple(Item(each, partial(_publish, session, macro, each)) for each in places)
        return [
            Note("Choose a collection." if items else "Add a collection, and then choose it."),
            Listing(items),
            Field("collection", "Add", "", add, hint="a folder or a git address"),
            needs,
        ]

    session.show(_Chooser(f'Publish "{macro.about.name}"', rows, 520))


def _publish(
    session: Session, macro: Graph, location: str, version: str | None = None, update: bool = False
) -> None:
    whole = macros.expose_missing(macro, session.registry)

    def attempt() -> str | ConflictError:
        try:
            return publishing.publish(
                whole, location, session.registry, update=update, version=version
            )
        except ConflictError as conflict:
            return conflict

    def report(outcome: str | ConflictError) -> None:
        if isinstance(outcome, str):
            tell_shared(session, outcome, whole)
            if version is not None:
                _set_version(session, macro, version)
            return
        again = partial(_publish, session, macro, location)
        answer = (
            Item(f"Publish as {outcome.free_version}", partial(again, outcome.free_version))
            if isinstance(outcome, VersionError)
            else Item("Replace it", partial(again, version, update=True))
        )
        session.interrupt(partial(ask_about, session, outcome, Item("Cancel"), answer))

    session.in_background(attempt, report)


def _set_version(session: Session, macro: Graph, version: str) -> None:
    """Give the document's macro the version that it was published as, unless it has changed."""

    def versioned(graph: Graph) -> Graph:
        return replace(graph, about=replace(graph.about, version=version))

    def change(root: Graph) -> Graph:
        if root.key == macro.key:
            return versioned(root)
        if carried := root.macros.get(macro.key):
            return macros.replace_macro(root, macro.key, versioned(carried), session.registry)
        return root

    session.document.edit_root("Set the macro's version", change)
