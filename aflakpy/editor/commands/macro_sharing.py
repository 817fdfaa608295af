"""Importing and exporting macros, keeping them in the library, and updating those in the graph."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from aflakpy.disk.atomic import write_bytes
from aflakpy.disk.settings import Settings
from aflakpy.editor.canvas.wiring import add_node
from aflakpy.editor.controls.dialogs import Question, Sheet
from aflakpy.editor.controls.file_picker import FilePicker
from aflakpy.editor.controls.rows import Field, Item, Note
from aflakpy.editor.session.opening import editable
from aflakpy.editor.session.session import Session
from aflakpy.formats.document import MACRO_SUFFIX
from aflakpy.graph import macros
from aflakpy.graph.differences import differences
from aflakpy.graph.layout import Point
from aflakpy.graph.model import Graph, Instance
from aflakpy.library import macro_library, requirements
from aflakpy.library.macro_library import Choice, ConflictError
from aflakpy.run.opening import open_graph

_MOST_LINES = 14
_LONGEST_LINE = 300


def sharing_items(session: Session, at: Point, macro: Graph) -> list[Item]:
    """Return the menu items that share a macro.

    `macro` is the selected one, or the graph on the canvas.
    """
    is_macro = bool(macro.about.uuid)
    return [
        Item("Import macro…", partial(choose_import, session, at)),
        Item("Export macro…", partial(_choose_export, session, macro), enabled=is_macro),
        Item("Add to your library", partial(_add_to_library, session, macro), enabled=is_macro),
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
        abridged(lines),
        Item("Keep this one"),
        Item("Update", update),
    )
    return [Item("Differs from the library…", partial(session.show, question))]


def choose_import(session: Session, at: Point) -> None:
    def import_from(path: Path) -> None:
        graph, notes = open_graph(path, session.registry)
        for note in notes:
            session.notify(note, "warning")
        macro = _for_library(session, macro_library.as_macro(graph, path.stem))
        keep(session, partial(macro_library.add, macro), partial(place, session, at))

    session.show(FilePicker(session, "Import a macro", import_from))


def ask_author(session: Session) -> None:
    def commit(name: str) -> None:
        settings = Settings.load()
        settings.author = name.strip()
        settings.save()

    note = Note("It is put in the results that you export, and in your new macros.", "dim")
    session.show(
        Sheet("Your name", lambda: [Field("author", "", Settings.load().author, commit), note])
    )


def place(session: Session, at: Point, macro: Graph) -> None:
    whole = macros.expose_missing(macro, session.registry)
    add_node(session, Instance(ready(session, whole)), at)


def keep(
    session: Session,
    add: Callable[[Choice | None], tuple[Graph, str]],
    then: Callable[[Graph], None],
    choice: Choice | None = None,
) -> None:
    """Put a macro in the library with `add`, asking if yours differs, and say what it needs."""
    try:
        kept, done = add(choice)
    except ConflictError as conflict:
        choices: dict[str, Choice] = {
            "Keep mine": "keep",
            "Update mine": "update",
            "Keep both": "both",
        }
        answers = (
            Item(label, partial(keep, session, add, then, c)) for label, c in choices.items()
        )
        ask_about(session, conflict, *answers)
    else:
        _tell(session, done, kept, requirements.shortfalls(kept, session.registry))
        then(kept)


def tell_shared(session: Session, done: str, macro: Graph) -> None:
    _tell(session, done, macro, requirements.sharing_warnings(macro, session.registry))


def _tell(session: Session, done: str, macro: Graph, warnings: list[str]) -> None:
    session.notify(f"{done} {requirements.summary(macro, session.registry)}")
    if warnings:
        session.notify(" ".join(warnings), "warning")


def _add_to_library(session: Session, macro: Graph) -> None:
    keep(session, partial(macro_library.add, _for_library(session, macro)), lambda _: None)


def _for_library(session: Session, macro: Graph) -> Graph:
    return requirements.recorded(macros.expose_missing(macro, session.registry), session.registry)


def _choose_export(session: Session, macro: Graph) -> None:
    def export(path: Path) -> None:
        whole = macros.expose_missing(macro, session.registry)
        session.in_background(
            lambda: write_bytes(path, macro_library.exported(whole, session.registry)),
            lambda _: tell_shared(session, f"Exported {path}.", whole),
        )

    session.show(
        FilePicker(
            session,
            "Export the macro",
            export,
            save_as=macro_library.slug(macro.about.name) + MACRO_SUFFIX,
        )
    )


def ready(session: Session, macro: Graph) -> Graph:
    macro, notes = editable(macro, session.registry)
    for note in notes:
        session.notify(note, "warning")
    return macro


def ask_about(session: Session, conflict: ConflictError, *answers: Item) -> None:
    text = abridged([conflict.summary, *conflict.lines])
    session.show(Question("The macro differs", text, *answers))


def abridged(lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return "\n".join([*(line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]), *more])
