"""Formats source locations and names for a terminal."""

import _colorize
import linecache
import os
from collections.abc import Iterator, Sequence
from typing import TextIO

from ._event_log import SourceLocation
from ._libraries import find_library_directory

# Some text, and the name of its color or "".
Cell = tuple[str, str]

TITLE_COLOR = "BOLD_BLUE"


def escape_text(text: str) -> str:
    """Escape the characters of `text` that are not printable, such as control codes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def format_path(file: str) -> str:
    """Return `file` relative to its library's directory, or else to the current one."""
    return file.removeprefix(f"{find_library_directory(file) or os.getcwd()}{os.sep}")


def format_location(location: SourceLocation) -> str:
    return f"{format_path(location.file)}:{location.line}"


def format_share(seconds: float, total_seconds: float) -> str:
    return f"{seconds / (total_seconds or 1):.1%}"


def get_source_line(location: SourceLocation) -> str:
    # A script can come from a pipe, which would block.
    is_on_disk = os.path.isfile(location.file)
    return linecache.getline(location.file, location.line).strip() if is_on_disk else ""


class Printer:
    """Everything that it prints is escaped, and colored only where CPython would use color."""

    def __init__(self, file: TextIO) -> None:
        self.file = file
        self.colors = _colorize.get_colors(file=file)

    def colorize(self, text: str, color: str) -> str:
        text = escape_text(text)
        return f"{getattr(self.colors, color)}{text}{self.colors.RESET}" if color else text

    def print_line(self, *cells: Cell | str) -> None:
        colorized = (
            self.colorize(cell, "") if isinstance(cell, str) else self.colorize(*cell)
            for cell in cells
        )
        print("".join(colorized), file=self.file)

    def print_omissions(self, count: int) -> None:
        if count:
            self.print_line(f"... and {count} more, which --all lists.")

    def print_table(self, rows: Sequence[Sequence[Cell]]) -> None:
        columns = zip(*rows, strict=True)
        widths = [max(len(escape_text(text)) for text, _ in column) for column in columns]
        for row in rows:
            self.print_line(*pad_cells(row, widths))


def pad_cells(row: Sequence[Cell], widths: Sequence[int]) -> Iterator[Cell | str]:
    for cell, width in zip(row[:-1], widths, strict=False):
        yield cell
        yield " " * (max(width - len(escape_text(cell[0])), 0) + 2)
    yield row[-1]
