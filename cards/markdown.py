"""Other people's text in Markdown, where it must stay text."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

MAX_CHARACTERS = 300
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "&#92;"}
_MARKUP = re.compile(r"[&<>\\`*\[\]|~$#{}]|(?<![^\W_])_|_(?![^\W_])")
# Control characters, and those that reverse the direction of the text around them.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def one_line(value: object) -> str:
    return " ".join(_UNSEEN.sub(" ", str(value)).split())


def text(value: object) -> str:
    """A value for use within a line, a heading or a table's cell."""
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    line = one_line(value)
    line = line if len(line) <= MAX_CHARACTERS else f"{line[:MAX_CHARACTERS]}…"
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), line)


def link(value: object) -> str:
    """A web address as a link to itself, and anything else as text."""
    if re.fullmatch(r"https?://[!-~]+", address := str(value)):
        return f"<{quote(address, safe=':/?#@!$&()+,;=%')}>"
    return text(value)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return f"{value:,}" if isinstance(value, int) else link("" if value is None else value)

    lines = [header, ["---"] * len(header), *([cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def fenced(code: object, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", str(code)))])
    # A comment at the start of a line could pass for one of the card's marks.
    lines = (f" {line}" if line.startswith("<!--") else line for line in str(code).strip().splitlines())
    return "\n".join([fence + language, *lines, fence])


def quoted(markdown: object) -> str:
    return "\n".join(f"> {line}".rstrip() for line in str(markdown).strip().splitlines())


def size(count: float) -> str:
    """Bytes in decimal units."""
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.95:
            return f"{count:.{int(unit != 'B')}f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
