"""Importing, exporting, publishing and installing macros, and updating those in the graph."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from aflakpy.editor.canvas.wiring import add_node
from aflakpy.editor.controls.dialogs import Question, Sheet
from aflakpy.editor.controls.file_picker import FilePicker
from aflakpy.editor.controls.rows import Field, Item, Listing, Note, Row
from aflakpy.editor.session.opening import editable
from aflakpy.editor.session.session import Session
from aflakpy.formats.atomic import write_bytes
from aflakpy.formats.document import MACRO_SUFFIX
from aflakpy.graph import macros
from aflakpy.graph.differences import differences
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Graph, Instance
from aflakpy.library import macro_library, sharing
from aflakpy.library.macro_library import Choice, ConflictError, Entry
from aflakpy.run.opening import open_graph
from aflakpy.user.settings import Settings

_MOST_LINES = 14

_SHARED = "Shared macros"


def sharing_items(session: Session, at: Point, macro: Graph) -> list[Item]:
    """Return the menu items that share a macro.

    `macro` is the selected one, or the graph on the canvas.
    """
    is_macro = bool(macro.about.uuid)
    return [
        Item("Import macro…", partial(choose_import, session, at)),
        Item("Export macro…", partial(_choose_export, session, macro), enabled=is_macro),
        Item(
            "Add to your library", partial(_keep, session, macro, lambda _: None), enabled=is_macro
        ),
        Item("Publish…", partial(_choose_collection, session, macro), enabled=is_macro),
        Item("Shared macros…", partial(browse, session, at)),
    ]


def update_items(session: Session, macro: Graph) -> list[Item]:
    """Return the offer of a newer version from the library.

    A graph keeps the version of a macro that it carries, until the user takes this offer.
    """
    entry = macro_library.with_uuid(macro.about.uuid, macro_library.entries())
    if (
        entry is None
        or entry.macro.key == macro.key
        or not (lines := differences(macro, entry.macro))
    ):
        return []

    def update() -> None:
        new = ready(session, entry.macro)
        session.document.edit_root(
            "Update macro",
            lambda root: macros.replace_macro(root, macro.key, new, session.registry),
        )

    question = Question(
        "Use the library's version?",
        _abridged(lines),
        Item("Keep this one"),
        Item("Update", update),
    )
    return [Item("Differs from the library…", partial(session.show, question))]


def choose_import(session: Session, at: Point) -> None:
    def import_from(path: Path) -> None:
        graph, notes = open_graph(path, session.registry)
        for note in notes:
            session.notify(note, "warning")
        _install(session, at, macro_library.as_macro(graph, path.stem))

    session.show(FilePicker(session, "Import a macro", import_from))


def browse(session: Session, at: Point) -> None:
    words: list[str] = []

    def subscribe(text: str) -> None:
        def keep(_: object) -> None:
            settings = Settings.load()
            settings.collections = list(dict.fromkeys([*settings.collections, location]))
            settings.save()
            if getattr(session.dialog, "title", "") == _SHARED:
                session.dialog = None
            browse(session, at)

        location = sharing.normalised(text.strip())
        session.in_background(partial(sharing.offered, [location]), keep)

    def search(text: str) -> None:
        words[:] = text.split(" ")

    def rows(offered: list[Entry]) -> list[Row]:
        found = (entry.macro for entry in sharing.search(words, offered))
        items = [
            Item(
                f"{m.about.name} {m.about.version}",
                partial(_install, session, at, m),
                m.about.summary,
            )
            for m in found
        ]
        return [
            Field("search", "", " ".join(words), search, "search", hint="Search"),
            Listing(tuple(items), lines=10),
            Note("Click one to install it." if offered else "No collection offers any yet.", "dim"),
            Field("subscribe", "Subscribe to", "", subscribe, hint="a folder or a git address"),
        ]

    def show(offered: list[Entry]) -> None:
        session.interrupt(partial(session.show, Sheet(_SHARED, partial(rows, offered), 640)))

    fetch = partial(sharing.offered, Settings.load().collections)
    session.in_background(fetch, show)


def ask_author(session: Session) -> None:
    def commit(name: str) -> None:
        settings = Settings.load()
        settings.author = name.strip()
        settings.save()

    note = Note("It is put in the results that you export, and in your new macros.", "dim")
    session.show(
        Sheet("Your name", lambda: [Field("author", "", Settings.load().author, commit), note])
    )


def _install(session: Session, at: Point, macro: Graph) -> None:
    _keep(session, macro, lambda kept: add_node(session, Instance(ready(session, kept)), at))


def _keep(
    session: Session, macro: Graph, then: Callable[[Graph], None], choice: Choice | None = None
) -> None:
    try:
        kept, done = macro_library.add(macros.expose_missing(macro, session.registry), choice)
    except ConflictError as conflict:
        choices: dict[str, Choice] = {
            "Keep mine": "keep",
            "Update mine": "update",
            "Keep both": "both",
        }
        answers = (
            Item(label, partial(_keep, session, macro, then, c)) for label, c in choices.items()
        )
        _ask_about(session, conflict, *answers)
    else:
        session.notify(done)
        then(kept)


def _choose_export(session: Session, macro: Graph) -> None:
    def export(path: Path) -> None:
        whole = macros.expose_missing(macro, session.registry)
        session.in_background(
            lambda: write_bytes(path, macro_library.exported(whole)),
            lambda _: session.notify(f"Exported {path}"),
        )

    session.show(
        FilePicker(
            session,
            "Export the macro",
            export,
            save_as=macro_library.slug(macro.about.name) + MACRO_SUFFIX,
        )
    )


def _choose_collection(session: Session, macro: Graph) -> None:
    def publish(location: str, update: bool = False) -> None:
        def attempt() -> str | ConflictError:
            try:
                return sharing.publish(macro, location, update=update)
            except ConflictError as conflict:
                return conflict

        def report(outcome: str | ConflictError) -> None:
            if isinstance(outcome, str):
                session.notify(outcome)
                return
            answers = Item("Cancel"), Item("Replace it", partial(publish, location, True))
            session.interrupt(partial(_ask_about, session, outcome, *answers))

        session.in_background(attempt, report)

    items = tuple(Item(place, partial(publish, place)) for place in Settings.load().collections)
    advice = (
        "Choose a collection." if items else "First subscribe to a collection, under Shared macros."
    )
    session.show(
        Sheet(f'Publish "{macro.about.name}"', lambda: [Note(advice), Listing(items)], 520)
    )


def ready(session: Session, macro: Graph) -> Graph:
    macro, notes = editable(macro, session.registry)
    for note in notes:
        session.notify(note, "warning")
    return macro


def _ask_about(session: Session, conflict: ConflictError, *answers: Item) -> None:
    text = _abridged([conflict.summary, *conflict.lines])
    session.show(Question("The macro differs", text, *answers))


def _abridged(lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_LINES} more changes"] * (len(lines) > _MOST_LINES)
    return "\n".join([*(line[:160] for line in lines[:_MOST_LINES]), *more])
