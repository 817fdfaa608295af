"""What a pipeline's function handles in the place of values, and what it cannot do with them."""

import dis
import inspect
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from aflakpy.graph.model import Link
from aflakpy.runtime.errors import AflakError

_DECIDE = "Decide outside the pipeline, or inside a node."
_USE_A_NODE = "Pass it to a node that does that, or write one with @aflakpy.node."
_MARK = "To run a node or a pipeline on every item, pass it aflakpy.each(items)."


class PlaceholderError(AflakError, TypeError):
    """A pipeline's function asked for a value, which is not known until the graph runs."""


class _NoAttributeError(PlaceholderError, AttributeError):
    pass


def _refusing(what: str, advice: str = _USE_A_NODE) -> Callable[..., NoReturn]:
    def refuse(self: "Placeholder", /, *_: object, **__: object) -> NoReturn:
        raise PlaceholderError(_refusal(what, self._label, advice))

    return refuse


def _refusal(what: str, label: str, advice: str) -> str:
    return (
        f"A pipeline cannot {what} {label}: that is a placeholder, which has no value until the "
        f"graph runs. {advice}"
    )


class Placeholder:
    """Stands for a parameter or a node's output. It can be passed to a node, or returned."""

    __slots__ = ("_label", "_link", "_recorder")

    def __init__(self, recorder: object, link: Link, label: str) -> None:
        self._recorder, self._link, self._label = recorder, link, label

    def __repr__(self) -> str:
        return f"<placeholder for {self._label}>"

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise _NoAttributeError(_refusal(f'take ".{name}" of', self._label, _USE_A_NODE))

    __bool__ = __hash__ = __contains__ = _refusing("branch on", _DECIDE)
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refusing("branch on or compare", _DECIDE)
    __iter__ = __len__ = _refusing("loop over or unpack", _MARK)
    __getitem__ = _refusing("index")
    __str__ = __format__ = __fspath__ = _refusing("make text of")
    __int__ = __float__ = __index__ = __round__ = _refusing("make a number of")
    __array__ = __array_ufunc__ = __array_function__ = _refusing("give NumPy")
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = _refusing("do arithmetic on")
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __neg__ = __abs__ = __add__
    __floordiv__ = __mod__ = __matmul__ = __and__ = __or__ = __invert__ = __add__


def link_of(placeholder: Placeholder, recorder: object) -> Link:
    if placeholder._recorder is not recorder:
        raise PlaceholderError(
            f"The placeholder for {placeholder._label} belongs to another pipeline. "
            "Pass it to this one as a parameter."
        )
    return placeholder._link


def refuse_tests_for_none(function: Callable[..., Any], parameters: Collection[str]) -> None:
    """`is` asks nothing of an object, so `if mask is None` would take one branch unnoticed."""
    if not inspect.isfunction(function := inspect.unwrap(function)):
        return
    steps = [step for step in dis.get_instructions(function) if step.opname != "EXTENDED_ARG"]
    untouched = set(parameters)
    for load, after, then in zip(steps, steps[1:], steps[2:], strict=False):
        name = load.argval[-1] if isinstance(load.argval, tuple) and load.argval else load.argval
        if load.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            untouched.discard(load.argval[0] if isinstance(load.argval, tuple) else name)
        elif load.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and name in untouched:
            is_identity = after.opname == "LOAD_CONST" and then.opname == "IS_OP"
            if is_identity or after.opname.endswith("_NONE"):
                raise PlaceholderError(_refusal("branch on", f'"{name}"', _DECIDE))
