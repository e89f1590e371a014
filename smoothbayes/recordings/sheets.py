"""Sample sheets: a row for each session, as a spreadsheet saves it or a person types it."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from smoothbayes.errors import UserError

FILE_HEADINGS = (
    "file",
    "nwb_file",
    "nwb",
    "path",
    "file_path",
    "filepath",
    "file_name",
    "filename",
    "url",
)
SESSION_HEADINGS = ("session", "session_id", "session_name")
ASIDE = r"(?i)# |```|(total|sum)s?:?$"  # a first cell that starts no session
SEPARATORS = ",\t;|"

Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    session: str | None
    metadata: dict[str, str]
    settings: dict[str, str]


def read_sheet(path: Path) -> list[Row]:
    """Every cell stays text, so ids keep their zeros. A heading with a dot names a setting."""
    text = _text(path)
    try:
        tables = [_from_header(_split(text, separator)) for separator in SEPARATORS]
        lines = max(tables, key=lambda table: len(table[0][1]) if table else 0)
        if not lines:
            raise ValueError("no column is headed `file`. Add one, with each session's NWB file.")
        headings = _headings(lines[0][1])
        body = [line for line in lines[1:] if _keys(line[1]) != _keys(lines[0][1])]
        if not body:
            raise ValueError("there are no rows below the header.")
        return [_row(number, headings, cells) for number, cells in body]
    except (ValueError, csv.Error) as error:
        raise UserError(f"{path}: {error}") from None


def _text(path: Path) -> str:
    from charset_normalizer import from_path

    try:
        decoded = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    except OSError as error:
        raise UserError(f"The sample sheet {path} cannot be read: {error.strerror}.") from None
    if decoded is None:
        raise UserError(f"{path} is not text. Save it as CSV UTF-8.")
    return str(decoded)


def _split(text: str, separator: str) -> Lines:
    """The rows that hold something and are not comments or totals, with their line numbers."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [_cell(cell) for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells) and not re.match(ASIDE, cells[0])]


def _cell(cell: str) -> str:
    """Excel users write ="007" to keep the zeros."""
    return re.sub(r'^="(.*)"$', r"\1", cell.replace("\xa0", " ").strip())


def _keys(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.casefold()) for cell in cells]


def _from_header(lines: Lines) -> Lines:
    """Titles may stand above the header, and one may even read `File`."""
    headers = [n for n, (_, cells) in enumerate(lines) if set(_keys(cells)) & set(FILE_HEADINGS)]
    widest = max(headers, key=lambda n: sum(map(bool, lines[n][1])), default=len(lines))
    return lines[widest:]


def _headings(cells: list[str]) -> list[str]:
    pairs = zip(cells, _keys(cells), strict=True)
    headings = [_setting(cell, key) if _is_setting(key) else key for cell, key in pairs]
    for name, spellings in (("file", FILE_HEADINGS), ("session", SESSION_HEADINGS)):
        present = [spelling for spelling in spellings if spelling in headings]
        headings = [name if [heading] == present[:1] else heading for heading in headings]
    repeated = [heading for heading in headings if heading and headings.count(heading) > 1]
    if repeated:
        raise ValueError(f"two columns are headed {repeated[0]!r}. Rename or remove one.")
    return headings


def _is_setting(heading: str) -> bool:
    return bool(re.fullmatch(r"[a-z]{4,}(\.[a-z]\w*)+", heading))


def _setting(cell: str, key: str) -> str:
    """Keys have no case, but the names of analyses and of a table's columns do."""
    typed, parts = cell.split("."), key.split(".")
    own = [False, *(part in ("analyses", "neurons", "where") for part in parts[:-1])]
    keep_case = not (cell.isupper() or cell.istitle())
    return ".".join(t if o and keep_case else p for t, p, o in zip(typed, parts, own, strict=True))


def _row(line: int, headings: list[str], cells: list[str]) -> Row:
    if any(cells[len(headings) :]):
        raise ValueError(
            f"line {line} has more cells than the header. Quote any cell that holds the separator."
        )
    if any("\n" in cell and ".nwb" in cell.lower() for cell in cells):
        raise ValueError(f"a quote that opens on or before line {line} is never closed.")
    values = {name: cell for name, cell in zip(headings, cells, strict=False) if name and cell}
    if "file" not in values:
        raise ValueError(f"line {line} names no file. Fill it in, or remove the row.")
    file, session = values.pop("file"), values.pop("session", None)
    keys = [name for name in values if _is_setting(name.casefold())]
    settings = {key: _with_decimal_point(values.pop(key), line) for key in keys}
    return Row(line, file, session, values, settings)


def _with_decimal_point(cell: str, line: int) -> str:
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"line {line}: {cell} has two readings. Write it without the comma.")
    return cell.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", cell) else cell
