"""How a table's formula writes columns, text and quantities, which Python's syntax cannot."""

import ast
import re
from collections.abc import Iterator

import astropy.units as u

from aflakpy import AflakError, Table, parse_unit
from aflakpy_nodes.array.formula import syntax_of

_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""
_UNIT_WORD = r"(?!(?i:and|or|not|in)\b)[^\W\d]+(?:(?:\^|\*\*)?-?\d(?![.\w]))?(?![\w(])"
_TOKEN = re.compile(
    rf"""(?P<quoted>{_QUOTED})
    | (?P<word>[^\W\d]\w*(?:\.[^\W\d]\w*)*)(?P<call>\s*\()?
    | (?P<number>(?>0x[\da-fA-F]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))
      (?:\s*(?:\[(?P<enclosed>[^\]]*)\]|(?P<unit>{_UNIT_WORD}(?:[/\ ]{_UNIT_WORD})*)))?
    | (?P<sign>&&|\|\||[<>=!]=|[=!\N{{MINUS SIGN}}])""",
    re.VERBOSE,
)
_SIGNS = {"&&": " and ", "||": " or ", "!": " not ", "=": "==", "\N{MINUS SIGN}": "-"}


def column_named(table: Table, text: str) -> str | None:
    """Return the column that the whole text names, however awkwardly."""
    name = text.strip()
    if name in ("pi", "nan", "row") and name not in table.columns:
        return None
    try:
        return table.name_of(name[1:-1] if re.fullmatch("`[^`]*`", name) else name)
    except AflakError:
        return None


def listed(table: Table, text: str) -> list[str]:
    """Part a list of formulas at its commas."""
    if column_named(table, text) is not None:
        return [text.strip()]
    items, depth, start = [], 0, 0
    for mark in re.finditer(rf"{_QUOTED}|[][(),]", text):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if mark[0] == "," and not depth:
            items.append(text[start : mark.start()])
            start = mark.end()
    return [item.strip() for item in (*items, text[start:]) if item.strip()]


def tree_of(table: Table, formula: str) -> ast.expr:
    """Return a formula's tree, in which a name may be any text, and a constant a quantity."""
    if (name := column_named(table, formula)) is not None:
        return ast.Name(name)
    if not formula.strip():
        raise AflakError("The formula is empty.")
    hidden: dict[str, ast.expr] = {}

    def hide(part: ast.expr) -> str:
        hidden[key := f"_{len(hidden)}"] = part
        return f" {key} "

    def respelled(token: re.Match[str]) -> str:
        if quoted := token["quoted"]:
            return hide(ast.Name(quoted[1:-1]) if quoted[0] == "`" else ast.Constant(quoted[1:-1]))
        if word := token["word"]:
            if word.lower() in ("and", "or", "not", "in") and word not in table.columns:
                return token[0].lower()
            if word.lower() in ("true", "false") and word not in table.columns:
                return word.title()
            return hide(ast.Name(word)) + (token["call"] or "")
        if token["enclosed"] or token["unit"]:
            return hide(ast.Constant(_quantity(table, token)))
        if token[0].isdecimal():
            return token[0].lstrip("0") or "0"
        return _SIGNS.get(token[0], token[0])

    class Restorer(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return hidden.get(node.id, node)

    _refuse_unquoted_names(table, formula)
    tree: ast.expr = Restorer().visit(syntax_of(formula, lambda text: _TOKEN.sub(respelled, text)))
    return tree


def _refuse_unquoted_names(table: Table, formula: str) -> None:
    """Where B-V is a column, and B or V is not, the user meant the column."""
    bare = re.sub(_QUOTED, "", formula)
    for name in table.columns:
        if name.replace(".", "_").isidentifier() or name not in bare:
            continue
        words = re.findall(r"\w*[^\W\d]\w*", name)
        is_whole = re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", bare)
        is_call = re.fullmatch(r"(?:log|log10|exp|sqrt|abs)\(.*\)", name)
        if is_whole and not is_call and any(column_named(table, word) is None for word in words):
            raise AflakError(f'In a formula, write the column "{name}" in backticks: `{name}`.')


def _quantity(table: Table, token: re.Match[str]) -> u.Quantity:
    number, text = token["number"], token["enclosed"] or token["unit"]
    for word in re.findall(r"/(\w+)", token["unit"] or ""):
        if word in table.columns:
            raise AflakError(
                f'In "{token[0]}", "{word}" may be a unit or the column. Write {number} [{text}] '
                "for the unit, or put spaces around the / for the column."
            )
    unit = parse_unit(text)
    used = {str(base) for each in table.units.values() for base in _bases(each)}
    for base in _bases(unit):
        if not hasattr(u, str(base)) and base != u.percent and str(base) not in used:
            raise AflakError(f'In "{token[0]}", "{base}" is not a unit. Is a * missing?')
    try:
        return u.Quantity(float(number), getattr(unit, "function_unit", unit))
    except ValueError:
        raise AflakError(f'"{token[0]}" is not a number with a unit.') from None


def _bases(unit: u.UnitBase) -> Iterator[u.UnitBase]:
    yield from getattr(unit, "function_unit", unit).bases
