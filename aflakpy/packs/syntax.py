"""Reads a plug-in's text for what it imports, and for the code that each of its nodes can reach."""

import ast
import hashlib
import re
from collections.abc import Iterator

from aflakpy.runtime.library_warnings import quietly

# These keep no hold of a function, so that only its name can lead to it.
_DECLARING = {
    "node",
    "reader",
    "backdrop",
    "sample",
    "migration",
    "warm_up",
    "next_step",
    "compiled",
}
# With these, code can reach a function without spelling its name.
_REFLECTING = {
    *("globals", "locals", "vars", "eval", "exec", "inspect", "modules", "__dict__"),
    *("__globals__", "f_globals", "__import__", "import_module", "node_function", "getmodule"),
}
_QUOTED_ID = re.compile(rb"""["']([a-z][a-z0-9_]*\.[a-z][a-z0-9_]*)["']""")


def parsed(content: bytes) -> ast.Module:
    """Return an empty module for text with a mistake, which running it will report."""
    try:
        with quietly():
            return ast.parse(content)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def imported_names(tree: ast.Module) -> Iterator[str]:
    """Yield the dotted names that may be imported absolutely, inside functions too."""
    for part in ast.walk(tree):
        match part:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=str(module), names=names, level=0):
                yield from (f"{module}.{alias.name}" for alias in names)
            case ast.Call(args=[ast.Constant(value=str(name)), *_]):
                is_name = all(map(str.isidentifier, name.split(".")))
                if is_name and _last_name(part) in ("import_module", "__import__"):
                    yield name


def quoted_ids(content: bytes) -> frozenset[str]:
    """Return all that looks like a node's id, even in text that does not parse."""
    return frozenset(found.decode() for found in _QUOTED_ID.findall(content))


def function_digests(tree: ast.Module) -> dict[str, str]:
    """Return a hash for each top-level function, of the module less the functions it cannot reach.

    Comments and layout do not count. If it cannot be told what reaches what, there are none.
    """
    words = [_words_in(statement) for statement in tree.body]
    if any(each & _REFLECTING for each in words):
        return {}
    try:
        dumps, digests = list(map(ast.dump, tree.body)), {}
    except RecursionError:  # a formula of a thousand terms
        return {}
    names = [_name_of_plain_function(statement) for statement in tree.body]
    for name in filter(None, names):
        reached, count = {"", name}, 0
        while count < len(reached):
            count = len(reached)
            reached.update(*(w for n, w in zip(names, words, strict=True) if n in reached))
        kept = [dump for n, dump in zip(names, dumps, strict=True) if n in reached]
        digests[name] = hashlib.sha256(ascii(kept).encode()).hexdigest()
    return digests


def _name_of_plain_function(statement: ast.stmt) -> str:
    if not isinstance(statement, ast.FunctionDef):
        return ""
    is_plain = _DECLARING.issuperset(map(_last_name, statement.decorator_list))
    return statement.name if is_plain else ""


def _last_name(expression: ast.expr) -> str:
    called = expression.func if isinstance(expression, ast.Call) else expression
    return called.id if isinstance(called, ast.Name) else getattr(called, "attr", "")


def _words_in(statement: ast.stmt) -> set[str]:
    words = set()
    for part in ast.walk(statement):
        match part:
            case ast.Name(id=word) | ast.Attribute(attr=word) | ast.alias(name=word):
                words.add(word)
            case ast.ImportFrom(module=str(word)) | ast.Constant(value=str(word)):
                words.add(word)
    return words
