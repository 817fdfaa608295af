"""Settles what parts a text table's fields and marks its comments, and splits it into rows."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from aflakpy.formats.tables.advice import advice
from aflakpy.formats.tables.cells import MISSING, SPREADSHEET_ERRORS, is_number
from aflakpy.runtime.errors import AflakError

SPACES = " "
GAPS = "  "  # two spaces or more, so that a cell may hold one

_MARKS = "\t;,|"  # the likeliest first, where several fit
_SAMPLE_ROWS, _LEAST_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 400, 20, 100_000
_WIDEST = 1000
_OTHER_COMMENT = re.compile(r"//|[%!](?=\s*+[^,;\t]*$)|%(?=%)|;(?= [^,;\t]+$)")
_REMARK = re.compile(r"([-+.\deE,;\s]*\d) +#.*")
_GAP = re.compile(r"\s{2,}|\t")
_SPANS = re.compile(r"(?=.*[-=]{3}) *+[-=]++(?: ++[-=]++)++ *")
_RULE = re.compile(r"```\w*|(?=.*[-=_]{3})[-=_+|:;,\s]++")


class Row(NamedTuple):
    line: int  # counted from 0
    cells: list[str]

    @property
    def width(self) -> int:
        """Return the count of cells, less the empty ones at the end."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)

    def fits(self, width: int) -> bool:
        return self.width <= width <= len(self.cells)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    comment: str

    def is_comment(self, line: str) -> bool:
        bare = line.lstrip(" ")
        if self.delimiter in (SPACES, GAPS):
            bare = bare.lstrip()
        is_marked = bool(self.comment) and bare.startswith(self.comment)
        return is_marked and not bare.startswith(SPREADSHEET_ERRORS)

    def rows(
        self, lines: Sequence[str], start: int = 0, *, strict: bool = True
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not blank or a comment, with its line. Cells are not stripped."""
        first: int | None = None  # the row's line; None between rows, where a comment may come

        def fed() -> Iterator[str]:
            nonlocal first
            for number in range(start, len(lines)):
                line = lines[number]
                if first is None:
                    if self.comment and self.comment in line:
                        if self.is_comment(line):
                            continue
                        line = remark[1] if (remark := _REMARK.fullmatch(line)) else line
                    first = number
                if self.delimiter == SPACES:
                    line = line.strip().replace("\t", " ")
                elif self.delimiter == GAPS:
                    line = _GAP.sub("\t", line.strip())
                yield line + "\n"

        delimiter = "\t" if self.delimiter == GAPS else self.delimiter
        try:
            for cells in csv.reader(
                fed(), delimiter=delimiter, skipinitialspace=True, strict=strict
            ):
                # A lone "" is a missing value in a table of one column.
                if first is not None and (any(map(str.strip, cells)) or lines[first] == '""'):
                    yield first, cells
                first = None
        except csv.Error as error:
            if strict:
                raise AflakError(f"Line {(first or 0) + 1} cannot be read: {error}.") from None

    def sample(self, lines: Sequence[str], start: int = 0) -> list[Row]:
        """Return the first rows, from which the rest are judged, without any ruled lines."""
        rows: list[Row] = []
        size = 0
        for number, cells in itertools.islice(self.rows(lines, start, strict=False), _SAMPLE_ROWS):
            if not is_rule(lines[number]):
                rows.append(Row(number, [cell.strip() for cell in cells]))
            size += len(lines[number])
            if size > _SAMPLE_CHARACTERS and len(rows) >= _LEAST_SAMPLE_ROWS:
                break
        return rows


def is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line.strip()))


def cut_at_rule(lines: list[str]) -> list[str]:
    """Return the lines parted by tabs, if dashes under the headings span each column."""
    for number, line in enumerate(lines[:4]):
        if number and _SPANS.fullmatch(line) and not any("\t" in each for each in lines[:number]):
            spans = [match.span() for match in re.finditer(r"\S+", line)]
            starts = [0, *(end for _, end in spans[:-1])]
            if all(not each[start : start + 1].strip() for each in lines for start in starts[1:]):
                cuts = list(itertools.pairwise([*starts, None]))
                return ["\t".join(each[a:b].strip() for a, b in cuts) for each in lines]
    return lines


def cut_at_gutters(lines: list[str], comment: str) -> list[str]:
    """Return the lines parted by tabs, if they are aligned under headings and have blanks."""

    def is_row(line: str) -> bool:
        return bool(line.strip()) and not Dialect(SPACES, comment).is_comment(line)

    sample = [line for line in lines[:_SAMPLE_ROWS] if is_row(line) and len(line) < _WIDEST]
    text = "\n".join(sample)
    if len(sample) < 3 or GAPS not in text or any(mark in text for mark in f'{_MARKS}"'):
        return lines
    places = itertools.zip_longest(*sample, fillvalue=" ")
    runs = re.finditer("x+", "".join("x" if "".join(at).strip() else " " for at in places))
    starts = [run.start() for run in runs if sample[0][run.start() : run.end()].strip()]
    gutters = [start - 1 for start in starts[1:]]
    cuts = list(itertools.pairwise([0, *gutters, None]))
    rows = [[line[a:b].strip() for a, b in cuts] for line in sample]
    is_headed = rows[0] == sample[0].split() and not any(map(is_number, rows[0]))
    has_blanks = any("" in row for row in rows[:-1]) or "" in rows[-1][:-1]
    if not (is_headed and has_blanks and any(map(is_number, rows[1] + rows[-1]))):
        return lines
    if any(line[at : at + 1].strip() for line in filter(is_row, lines) for at in gutters):
        return lines
    return ["\t".join(row[a:b].strip() for a, b in cuts) if is_row(row) else row for row in lines]


def common_width(rows: Sequence[Row]) -> int:
    """Return how many columns most rows have. A delimiter at the end of each adds none."""
    counts = Counter(len(row.cells) for row in rows)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    return max((width for row in rows if (width := row.width) <= usual), default=0)


def find_dialect(lines: Sequence[str], delimiter: str, comment: str) -> Dialect:
    """Return the dialect in which the rows are most alike, unless `delimiter` is given."""
    opening = next((line.strip() for line in lines if line.strip()), "")
    if comment == "#" and (other := _OTHER_COMMENT.match(opening)):
        comment = other[0]
    spaced = Dialect(SPACES, comment)
    if delimiter:
        return replace(spaced, delimiter=delimiter)
    by_spaces = _Trial.of(spaced, lines)
    texts = [lines[row.line].strip() for row in by_spaces.rows]
    marks = [mark for mark in _MARKS if any(mark in text for text in texts)]
    if _is_one_column(texts, marks):
        return Dialect("\t", comment)
    trials = [_Trial.of(Dialect(mark, comment), lines) for mark in marks]
    parting = (trial for trial in trials if trial.width > 1)
    marked = max(parting, key=lambda trial: (trial.share, trial.numbers == 1), default=None)
    if marked and not _is_spaced(by_spaces, marked):
        return marked.dialect
    if by_spaces.share < 1:
        by_gaps = _Trial.of(Dialect(GAPS, comment), lines)
        if by_gaps.width > 1 and by_gaps.share > by_spaces.share:
            return by_gaps.dialect
    if by_spaces.width > 1 and (len(by_spaces.rows[0].cells) > 1 or by_spaces.numbers == 1):
        return spaced
    return Dialect(next(iter(marks), "\t"), comment)


class _Trial(NamedTuple):
    dialect: Dialect
    rows: list[Row]
    width: int
    share: float  # of the rows, which have that width
    numbers: float  # the share of the cells in the last of those

    @classmethod
    def of(cls, dialect: Dialect, lines: Sequence[str]) -> "_Trial":
        rows = dialect.sample(lines)
        width = common_width(rows)
        fitting = [row.cells[:width] for row in rows if row.fits(width)]
        cells = [cell for row in fitting[len(fitting) // 2 :][-20:] for cell in row]
        numbers = sum(is_number(cell) or (cell != "" and cell in MISSING) for cell in cells)
        share = len(fitting) / max(1, len(rows))
        return cls(dialect, rows, width, share, numbers / max(1, len(cells)))


def _is_one_column(texts: Sequence[str], marks: Sequence[str]) -> bool:
    """Return whether it is a heading above single numbers, which may have decimal commas."""
    if len(texts) < 2 or any(mark in texts[0] for mark in marks) or is_number(texts[0]):
        return False
    if not all(is_number(text) or text in MISSING for text in texts[1:]):
        return False
    if " " in re.split(r"[\[(]", texts[0])[0].strip() and all("," in text for text in texts[1:]):
        raise AflakError(
            f'"{texts[1]}" may be two numbers under a title, or one with a decimal comma.'
            + advice("delimiter", 'Set "delimiter" to comma for two, or to tab for one.')
        )
    return True


def _is_spaced(spaced: _Trial, marked: _Trial) -> bool:
    """Return whether spaces part the fields, although a mark seems to."""
    if spaced.width < 2:
        return False
    if spaced.share > marked.share and spaced.numbers > marked.numbers == 0:
        return True
    cells = (cell for row in spaced.rows if row.fits(spaced.width) for cell in row.cells)
    if any(marked.dialect.delimiter in cell and not is_number(cell) for cell in cells):
        return False
    return (spaced.share, spaced.numbers == 1) > (marked.share, marked.numbers == 1)
