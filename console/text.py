"""Keeps text from users and servers as text, and decodes files as people save them."""

import codecs
import re

# Control codes, the marks that reorder a line on screen, and halves of surrogate pairs.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_BLOCK = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = re.compile(f"[\t\n{_UNSAFE}]")

# UTF-32 LE starts with the mark of UTF-16 LE, so it is tried first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _spell_out(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()


def plain_line(text: str) -> str:
    """`text` on one line, with anything a terminal would obey spelled out, as in `\\x1b`."""
    return _UNSAFE_IN_LINE.sub(_spell_out, text)


def plain_block(text: str) -> str:
    """Like `plain_line`, but line breaks and tabs stay."""
    return _UNSAFE_IN_BLOCK.sub(_spell_out, text.replace("\r\n", "\n"))


def marked_encoding(start: bytes) -> str | None:
    """The encoding that a byte order mark at the start of a file declares."""
    return next((name for mark, name in _BYTE_ORDER_MARKS if start.startswith(mark)), None)


def decode(data: bytes) -> str:
    """Decode by byte order mark, then as UTF-8, then as Windows-1252."""
    if encoding := marked_encoding(data):
        return data.decode(encoding)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
