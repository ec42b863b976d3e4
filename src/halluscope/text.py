"""The one reader of line-aligned text."""

from halluscope.errors import HalluscopeError

LINE_END = r"\s*[\r\n]\s*"


def decode(data: bytes, name: object) -> str:
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HalluscopeError(f"{name}, line {line}: this is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise HalluscopeError(f"{name} holds NUL bytes, so it is UTF-16 or not text. Save it as UTF-8.")
    return text


def split_lines(data: bytes, name: object) -> list[str]:
    """One segment a line, blank ones included.

    Only LF ends a line: `str.splitlines` would also split at U+2028 and others, and shift every
    later sentence against its reference. Files joined with `cat` have byte-order marks inside.
    """
    text = decode(data, name)
    if "\r" in text.strip() and "\n" not in text.strip():
        raise HalluscopeError(f"{name} ends its lines with CR alone. Save it with LF or CRLF line ends.")
    lines = [line.lstrip("\ufeff") for line in text.split("\n")]
    if not lines[-1]:
        lines.pop()
    return [line.rstrip("\r") for line in lines]


def require_aligned(first: object, first_lines: int, second: object, second_lines: int) -> None:
    if first_lines != second_lines:
        raise HalluscopeError(
            f"{first} has {first_lines} lines but {second} has {second_lines}. "
            "They need one line for each segment, and a blank line counts as a segment."
        )


def require_line_for_each(name: object, lines: int, run: tuple[str, str, str], segments: int, rows: int) -> None:
    """Translations are of a run's segments, or of all the rows of the dataset's files."""
    if lines not in (segments, rows):
        raise HalluscopeError(
            f"{name} has {lines} lines but the dataset {run[1]} has {segments} for {run[2]}. "
            "It needs one line for each segment, and a blank line counts as one."
        )
