"""Excel's workbooks. A sheet becomes text, so that it is read by the same rules as any table."""

import csv
import datetime
import io
import re
import zipfile

from aflakpy.formats.tables.choosing import chosen
from aflakpy.formats.unpacking import MAX_BYTES
from aflakpy.runtime.context import ensure_room, warn
from aflakpy.runtime.errors import AflakError

MAX_CELLS = 1 << 25

_BYTES_PER_CELL = 120  # of memory, in calamine and then in Python
_EXACT = 10**15  # Excel keeps 15 digits
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_TAG = rb"<(?:\w+:)?"
_PLACE = rb"""\sr\s*=\s*["']"""
_FILLED_CELL = re.compile(_TAG + rb"c\s(?=[^>]*+(?<!/)>)(?:[^>]*?\s)?r\s*=\s*[\"']([A-Za-z]+)(\d+)")
_UNPLACED_CELL = re.compile(_TAG + rb"c(?![^>]*" + _PLACE + rb")[\s/>]")
_ROW = re.compile(_TAG + rb"row(?=[\s/>])(?:[^>]*?" + _PLACE + rb"(\d+))?")
_SHARED = re.compile(_TAG + rb"si[\s/>]")
_SHARED_USE = re.compile(rb"""t\s*=\s*["']s["'][^>]*>\s*""" + _TAG + rb"v[^>]*>\s*(\d+)")
_NEVER_COMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_EMPTY_TEXT = re.compile(rb't="str"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)</c>')


def sheet_text(content: bytes, wanted: str) -> str:
    """Return the sheet with this name or number, or else the first table, parted by tabs."""
    from python_calamine import CalamineError

    try:
        _admit(content)
        return _sheet_text(content, wanted)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise AflakError(f"it is a truncated or damaged workbook: {error}") from None


def _sheet_text(content: bytes, wanted: str) -> str:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        about = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if wanted.strip():
            sheet = book.get_sheet_by_name(
                about[chosen([s.name for s in about], wanted, "sheet")].name
            )
        else:
            hidden = {s.name for s in about if s.visible != SheetVisibleEnum.Visible}
            used = [each for s in about if (each := book.get_sheet_by_name(s.name)).height]
            if not used:
                raise AflakError("its sheets are empty")
            # A single row or column before a table is a note.
            first = min(used, key=lambda s: (s.name in hidden, min(s.height, s.width) < 2))
            sheet = used[chosen([s.name for s in used], "", "sheet", used.index(first))]
        rows = sheet.to_python()
    text = io.StringIO()
    text.write("\n" * (sheet.start or (0, 0))[0])  # so that lines are numbered as the rows are
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell, r) for r in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        if abs(value) < _EXACT:
            return str(int(value))
        if abs(value) < 2**64:
            warn("A workbook keeps 15 digits of a number. Store longer identifiers as text.")
    if isinstance(value, float) and _LIKE_THOUSANDS.fullmatch(text := str(value)):
        return f"{text}0"  # so that 1.125 is never read as 1125
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value)


def _admit(content: bytes) -> None:
    """Refuse what would swell: calamine fills a sheet's whole rectangle, and copies shared text."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if not any(member.filename.lower().endswith("workbook.xml") for member in members):
            raise AflakError("it is a ZIP file, but not an .xlsx workbook. Save it as that, or CSV")
        _admit_size(sum(member.file_size for member in members))
        # A member that is longer than it says fails its checksum here.
        parts = {member: archive.read(member) for member in members}
    shared = [
        len(text)
        for member, part in parts.items()
        if "sharedstrings" in member.filename.lower()
        for text in _SHARED.split(part)[1:]
    ]
    cells = size = 0
    for part in (part for part in parts.values() if b"sheetData" in part):
        cells += _area(part)
        size += sum(shared[n] for n in map(int, _SHARED_USE.findall(part)) if n < len(shared))
        if len(_NEVER_COMPUTED.findall(part)) > len(_EMPTY_TEXT.findall(part)):
            warn("The workbook has formulas with no saved result. Open it and save it to get them.")
    if cells > MAX_CELLS:
        raise AflakError(f"its sheets span {cells:,} cells, over the limit of {MAX_CELLS:,}")
    _admit_size(size)
    ensure_room(_BYTES_PER_CELL * cells, f"A workbook of {cells:,} cells")


def _admit_size(size: int) -> None:
    if size > MAX_BYTES:
        raise AflakError(f"unpacked, it is over the limit of {MAX_BYTES >> 20} MiB for such a file")
    ensure_room(4 * size, "Unpacking it")


def _area(sheet: bytes) -> int:
    """Return the most cells that there can be, from A1 to the furthest that holds anything."""
    letters, height = {b""}, 0
    for match in _FILLED_CELL.finditer(sheet):
        letters.add(match[1])
        height = max(height, int(match[2]))
    width = max(sum(26**n * (c - 64) for n, c in enumerate(each.upper()[::-1])) for each in letters)
    if _UNPLACED_CELL.search(sheet):  # each follows the one before
        rows = _ROW.split(sheet)
        height = max(height, *(int(number or 0) for number in rows[1::2]), 0) + len(rows) // 2
        width += max(len(_UNPLACED_CELL.findall(row)) for row in rows[::2])
    return width * height
