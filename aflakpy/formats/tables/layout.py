"""Finds a text table's headings, its row of units, and where its data start."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from aflakpy.formats.tables.advice import advice
from aflakpy.formats.tables.cells import MISSING, is_number, readings
from aflakpy.formats.tables.dialect import GAPS, SPACES, Dialect, Row, common_width, is_rule
from aflakpy.formats.tables.headings import are_units
from aflakpy.runtime.errors import AflakError

_TITLE_LINES = 200
_WORD_WITH_UNIT = re.compile(r"\S++(?:\s++(?:\[[^\]]{0,99}\]|\([^)]{0,99}\)))?")
_SETTING = re.compile(r"=|:(?:\s|$)")
_LIST = re.compile(r"^(?:columns?|fields):\s*", re.IGNORECASE)
_DATE_OR_ANGLE = re.compile(r"[-+]?\d+[-:/h]\d+[-:/m]\d")
_SENTENCE = re.compile(r"[A-Z][a-z]*(?: [a-z]{2,})+\.?|.* (?:of|for|with) .*")
_PROSE = re.compile(r"://|^[-$>]+ \w|(?:^| )(?:[Tt]he|[Ff]rom|by|is|are|and|or) (?:\w{3}|\w\.)")
_NEAR = 3  # comments above the data, among which are its headings unless they come first
_NUMBERED = re.compile(r"\s*(?:col(?:umn)?\.?\s*)?\(?(\d+)[.:)]*\s+(\S.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    width: int
    start: int  # the line from which data are read, counted from 0
    headings: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    doubt: str = ""  # what the user should be told


def find_layout(lines: Sequence[str], dialect: Dialect, heading: int | None) -> Layout:
    """Return the layout. `heading` is the headings' line from 1, 0 for none, or None to find it."""
    if not (rows := dialect.sample(lines, heading or 0)) and not heading:
        next(dialect.rows(lines), None)  # which says why, if a row cannot be split
        raise AflakError("It holds no rows.")
    finder = _Finder(lines, dialect, rows)
    if heading is None:
        return finder.found()
    return finder.stated(heading - 1) if heading else Layout(finder.width, 0)


def wrong_width(line: int, count: int, width: int, mend: str = "") -> AflakError:
    return AflakError(
        f"Line {line + 1} cannot be read: it has {count} fields, but the table has {width}.{mend}"
    )


class _Finder:
    """Tells headings from data by the columns that hold numbers further down."""

    def __init__(self, lines: Sequence[str], dialect: Dialect, rows: list[Row]) -> None:
        self.lines, self.dialect, self.rows = lines, dialect, rows
        self.width = common_width(rows)
        self.is_spaced = dialect.delimiter in (SPACES, GAPS)
        fitting = [row.cells for row in rows if row.fits(self.width)]
        self.numeric = [n for n in range(self.width) if _are_numbers([row[n] for row in fitting])]

    def stated(self, line: int) -> Layout:
        if line >= len(self.lines):
            raise AflakError(f'It has no line {line + 1}, which "heading" names.')
        if not (headings := self._split(line)):
            count = Row(line, self._splits(line)[0]).width
            if self.rows:
                unnamed = f"Line {line + 1} has {count} fields, but the table has {self.width}"
                return Layout(
                    self.width, line + 1, doubt=f"{unnamed}, so its columns are numbered."
                )
            return Layout(count, line + 1, self._splits(line)[0][:count])
        return self._below(Row(line, headings))

    def found(self) -> Layout:
        if self._heads_an_index(self.rows[0]):
            return self._below(self.rows[0])
        first = next((row for row in self.rows[:_TITLE_LINES] if self._is_data(row)), None)
        above = [row for row in self.rows[:_TITLE_LINES] if not first or row.line < first.line]
        if heading := self._heading_among(self._past_preamble(above)):
            return self._under_title(heading, [row for row in above if row.line < heading.line])
        if not first:
            first, above = self.rows[0], []
        for row in above:  # they are of another width
            is_near = row is above[-1] and self.lines[first.line - 1].strip()
            is_title = row.width == 1 or (self.is_spaced and len(self.numeric) == self.width)
            if is_number(row.cells[0]) or (is_near and not is_title):
                raise wrong_width(first.line, len(first.cells), row.width, _below_advice())
        if commented := self._commented(first.line):
            return commented
        if above:
            doubt = f"Line {above[-1].line + 1} is taken for a title, and not for headings."
            return Layout(self.width, first.line, doubt=_doubt(doubt))
        return self._first_row(first)

    def _heads_an_index(self, row: Row) -> bool:
        """Return whether it is as pandas writes headings, with none for the rows' labels."""
        names = row.cells[1 : self.width]
        if row.cells[0] or not row.fits(self.width) or not names or not all(names):
            return False
        is_named = not any(is_number(name) or name in MISSING for name in names)
        labels = [each.cells[0] for each in self.rows[1:]]
        return all(labels) and (is_named or (_counts_up(names) and _counts_up(labels[:3])))

    def _past_preamble(self, above: Sequence[Row]) -> Sequence[Row]:
        """Above plain numbers, a line such as "Begin data" ends an instrument's settings."""
        if len(self.numeric) < self.width or len(above) < _NEAR:
            return above
        last = above[-1]
        is_row = last.fits(self.width) or self._split(last.line) or is_number(last.cells[0])
        return above if is_row or are_units(last.cells) else []

    def _is_data(self, row: Row) -> bool:
        if not row.fits(self.width):
            return False
        if not self.numeric:
            return any(map(_DATE_OR_ANGLE.match, row.cells))
        cells = [row.cells[n] for n in self.numeric if row.cells[n] not in MISSING]
        return bool(cells) and all(map(is_number, cells))

    def _words(self, row: Row) -> set[str]:
        """Return what it has in place of numbers."""
        cells = {row.cells[n] for n in self.numeric}
        return {cell for cell in cells if cell and not is_number(cell)}

    def _heading_among(self, above: Sequence[Row]) -> Row | None:
        """Of the rows above the data, return the one that names the most columns."""
        best, most = None, (0, 0)
        for row in above:
            if not row.fits(self.width) or (self.is_spaced and row.cells[0].endswith(",")):
                row = Row(row.line, self._split(row.line))
            if not row.cells or (best and self._is_units(row) and self._follows(row, best)):
                continue
            if not self.numeric:  # anything may be data, so the first row is safest
                if MISSING.issuperset(row.cells):
                    break
                if sum(map(bool, row.cells)) >= min(2, self.width):
                    return row
                best = best or row
                continue
            if self._words(row) <= MISSING and (
                best or any(map(row.cells.__getitem__, self.numeric))
            ):
                continue  # data, with every number missing
            score = (len(self._words(row)), sum(map(bool, row.cells)))
            is_apart = row.line > 0 and not self.lines[row.line - 1].strip(" \t,;")
            if score[0] and (score > most or (score == most and (is_apart or score[0] > 1))):
                best, most = row, score
        return best

    def _follows(self, row: Row, heading: Row) -> bool:
        return all(map(is_rule, self.lines[heading.line + 1 : row.line]))

    def _is_units(self, row: Row) -> bool:
        cells = [row.cells[n] for n in self.numeric]
        return not any(is_number(cell) and cell != "1" for cell in cells) and are_units(cells)

    def _under_title(self, heading: Row, title: Sequence[Row]) -> Layout:
        commented = None if title else self._commented(heading.line)
        is_mixed = any(map(is_number, heading.cells))
        if commented and (is_mixed or commented.units or not self.numeric):
            if is_mixed or self._is_tight(heading.line - 1):
                return commented
            if commented.units and max(map(len, commented.units)) > 1:
                return replace(
                    commented, doubt=_doubt(f"Line {heading.line + 1} is taken for units.")
                )
        for row in title:
            if row.width > 1 and all(map(is_number, row.cells[: row.width])):
                raise wrong_width(row.line, len(row.cells), self.width, _below_advice())
        doubt = ""
        is_doubtful = commented and not self.numeric and self.width > 1
        if is_mixed or is_doubtful or any(sum(map(bool, r.cells)) == self.width > 1 for r in title):
            doubt = _taken_from(heading)
        return replace(self._below(heading), doubt=doubt)

    def _is_tight(self, line: int) -> bool:
        """Return whether a comment is written as a row would be, and not as a sentence."""
        text = self.lines[line].strip().removeprefix(self.dialect.comment)
        mark = self.dialect.delimiter
        return not text.startswith(" ") or (not self.is_spaced and f"{mark} " not in text)

    def _below(self, heading: Row) -> Layout:
        """Return the layout under these headings, past any units and rules."""
        start = heading.line + 1 + sum(cell.count("\n") for cell in heading.cells)
        end = next((row.line for row in self.rows if row.line >= start), len(self.lines))
        units: list[str] = []
        for line in range(start, min(end + 1, len(self.lines))):
            cells = self._split(line, padded=True)
            is_dashes = self.width > 1 and set("".join(cells)) == {"-"}  # for no units
            if not units and cells and (is_dashes or self._is_units(Row(line, cells))):
                units, start = cells, line + 1
        while start < len(self.lines) and is_rule(self.lines[start]):
            start += 1
        return Layout(self.width, start, heading.cells[: self.width], units)

    def _commented(self, end: int) -> Layout | None:
        """Return the layout, if the comments above line `end` name the columns."""
        comments = [n for n in range(end) if self.dialect.is_comment(self.lines[n])]
        if numbered := self._numbered(comments):
            return Layout(self.width, end, numbered)
        texts = {n: self._uncommented(n) for n in (*comments[:1], *comments[-_TITLE_LINES:])}
        worded = [n for n, text in texts.items() if any(map(str.isalpha, text))]
        named: list[Row] = []
        # Two words far above are more often a title, unless they are in small letters.
        opening = [n for n in worded[:1] if self.width > 2 or texts[n][:1].islower()]
        for line in sorted({*opening, *worded[-_NEAR:]}):
            if _SETTING.search(texts[line]) or _PROSE.search(texts[line]):
                continue
            row = Row(line, self._split(line))
            if not row.cells or 2 * sum(map(is_number, row.cells)) >= self.width:
                continue
            is_units = named and self._is_units(row) and self._follows(row, named[-1])
            if not is_units and (self._words(row) - MISSING or not self.numeric):
                named.append(row)
        if not named or self._is_data(named[-1]):
            return None
        named = [row for row in named if not _SENTENCE.fullmatch(" ".join(row.cells))] or named
        layout = self._below(named[-1])
        doubt = _taken_from(named[-1]) if len(named) > 1 else ""
        return replace(layout, start=max(layout.start, end), doubt=doubt)

    def _numbered(self, comments: Sequence[int]) -> list[str]:
        """Return the names from a list such as "# 1 wave", "# 2 flux"."""
        matches = [m for line in comments if (m := _NUMBERED.fullmatch(self._uncommented(line)))]
        names = [match[2].strip() for match in matches]
        is_list = [int(match[1]) for match in matches] == list(range(1, self.width + 1))
        is_named = len(set(names)) == self.width > 1 and not any(
            is_number(n.split()[0]) for n in names
        )
        return names if is_list and is_named else []

    def _first_row(self, row: Row) -> Layout:
        """A first row with words and numbers is headings if the numbers count up, as years do."""
        cells = row.cells[: self.width]
        labels = [cell for cell in cells if not is_number(cell)]
        numbers = [float(next(iter(readings(cell).values()))) for cell in cells if is_number(cell)]
        if labels == [""] and _counts_up(cells[1:]) and self.width > 2:
            return self._below(row)  # pandas's
        rest = [each.cells for each in self.rows if each.line > row.line]
        is_corner = labels == [""] == cells[:1] and 0 not in self.numeric and self.width > 2
        is_pandas = self.width > 2 and _counts_up(cells) and all("." in c for r in rest for c in r)
        if rest and (is_pandas or (is_corner and all(each[0] for each in rest))):
            return replace(self._below(row), doubt=_taken_from(row))
        if MISSING.issuperset(labels):
            return Layout(self.width, row.line)
        steps = np.diff(numbers)
        is_counting = len(steps) and steps[0] > 0 and np.allclose(steps, steps[0])
        has_digits = any(re.search(r"\d", label) for label in labels)
        is_heading = is_counting and not has_digits and (len(steps) > 1 or numbers[0] > 1000)
        if is_heading or len(self.rows) == 1 < len(labels) - len(numbers):
            return replace(self._below(row), doubt=_taken_from(row))
        doubt = _doubt(f"Line {row.line + 1} is taken for data, and not for headings.")
        return Layout(self.width, row.line, doubt="" if has_digits else doubt)

    def _uncommented(self, line: int) -> str:
        text = self.lines[line]
        if not self.dialect.is_comment(text):
            return text
        bare = _LIST.sub("", text.lstrip().lstrip(self.dialect.comment).lstrip(" "))
        return text if not self.is_spaced and bare[:1] in ",;" else bare  # a column named "#"

    def _splits(self, line: int) -> list[list[str]]:
        """Return the ways to split a line of headings, which is often typed by hand."""
        text = self._uncommented(line)
        is_loose = self.is_spaced or self.dialect.is_comment(self.lines[line])
        marks = [self.dialect.delimiter, *(("\t", ",", GAPS, SPACES) if is_loose else ())]
        samples = (Dialect(mark, "").sample([text]) for mark in marks)
        splits = [rows[0].cells if rows else [] for rows in samples]
        if self.is_spaced and all(cell.endswith(",") for cell in splits[0][:-1]):
            splits[0] = [cell.removesuffix(",") for cell in splits[0]]
        words = _WORD_WITH_UNIT.findall(text) if is_loose else []
        if self.is_spaced and '"' not in text and text[:1] not in "[(" and len(words) == self.width:
            splits.insert(0, [word.removesuffix(",") for word in words])
        elif words:
            splits.append(words)
        if self.rows and self._names_its_rows(text):
            splits.append(["", *splits[0]])  # R gives its rows' names no heading
        return splits

    def _names_its_rows(self, headings: str) -> bool:
        if headings.startswith('"') and self.lines[self.rows[-1].line].startswith('"'):
            return True
        names = [row.cells[0] for row in self.rows]
        is_tabbed = self.dialect.delimiter == "\t" and "\t" in headings
        return is_tabbed and 0 not in self.numeric and len(set(names)) == len(names)

    def _split(self, line: int, *, padded: bool = False) -> list[str]:
        """Return a line's cells, if they can be as many as the columns."""
        for cells in self._splits(line):
            if padded and not self.is_spaced and cells:
                cells = cells + [""] * (self.width - len(cells))
            if cells and Row(line, cells).fits(self.width):
                return cells[: self.width]
        return []


def _taken_from(row: Row) -> str:
    return _doubt(f"The headings are taken from line {row.line + 1}.")


def _doubt(sentence: str) -> str:
    mend = 'If that is wrong, set "heading" to the line of the headings, or to 0 for none.'
    return sentence + advice("heading", mend)


def _below_advice() -> str:
    return advice(
        "heading", 'If the rows start further down, set "heading" to the line above them.'
    )


def _counts_up(cells: Sequence[str]) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells))


def _are_numbers(cells: Sequence[str]) -> bool:
    """Judge by the later cells, since a title and headings may be among the first."""
    filled = [cell for cell in cells[len(cells) // 2 :][-40:] if cell not in MISSING]
    filled = filled or [cell for cell in cells if cell not in MISSING][-40:]
    return 2 * sum(map(is_number, filled)) >= len(filled) > 0
