"""The menu of the values that a setting offers, given its node's other inputs."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice

from aflakpy.editor.controls.dialogs import Menu
from aflakpy.editor.controls.rows import Item
from aflakpy.editor.session.session import Session
from aflakpy.engine.outcome import Failure
from aflakpy.engine.plan import Constant, Plan
from aflakpy.packs.ports import Port
from aflakpy.runtime.errors import AflakError
from aflakpy.types.registry import to_text

_MOST_LISTED = 500


def offer_suggestions(
    session: Session, id: str, port: Port, value: object, set_to: Callable[[object], None]
) -> None:
    """Find them in the background, since that may read a file, and then open the menu."""
    suggestions = port.type.suggestions
    assert suggestions is not None
    arguments = _inputs(session, id, suggestions.inputs)

    def show(found: Mapping[str, str]) -> None:
        if not found:
            session.notify(f'There is nothing to choose from for "{port.name}".')
            return
        items = [
            Item(text, partial(set_to, text), about, checked=text == to_text(value))
            for text, about in islice(found.items(), _MOST_LISTED)
        ]
        if len(found) > len(items):
            items.append(Item(f"And {len(found) - len(items)} more", enabled=False))
        session.interrupt(partial(session.show, Menu(items)))

    session.in_background(partial(suggestions.find, **arguments), show)


def _inputs(session: Session, id: str, names: tuple[str, ...]) -> dict[str, object]:
    """Return what these inputs hold, whether set, linked, or passed into the open macro."""
    document = session.document
    step = Plan(document.root, session.registry).steps.get((*document.trail, id))
    if step is None or step.type is None:
        raise AflakError(step.fault if step else "This node is not part of the running graph.")
    values = {}
    for name in names:
        feed = step.feeds[name]
        value = feed.value if isinstance(feed, Constant) else session.live.results.get(feed)
        if not isinstance(feed, Constant) and (value is None or isinstance(value, Failure)):
            raise AflakError(f'"{name}" has no value yet.')
        values[name] = step.type.inputs[name].coerce(value)
    return values
