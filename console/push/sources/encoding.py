"""Settles a text file's encoding: by its byte order mark, then UTF-8, then Windows-1252."""

import codecs
import re
from pathlib import Path

from console.errors import InputError
from console.text import marked_encoding

_BLOCK_BYTES = 256 * 1024
# UTF-8's accented letters, punctuation and other scripts, as no Windows-1252 word has them.
_SURELY_UTF8 = re.compile(
    rb"[\xc2\xc3\xc5][\x80-\x91\x95-\xbf]|[\xe1-\xef][\x80-\xbf]{2}|(?:[\xc4-\xdf][\x80-\xbf]){2}"
)
_SAVE_AGAIN = "Save it again as CSV in UTF-8."


def text_encoding(path: Path, label: str) -> str:
    """The encoding in which all of the file is text."""
    with path.open("rb") as file:
        start = file.read(4)
    declared = marked_encoding(start) or _unmarked_utf16(start)
    line = _first_bad_line(path, label, declared or "utf-8")
    if line is None:
        return declared or "utf-8"
    if declared:
        name = declared.removesuffix("-sig").upper()
        raise InputError(
            f"{label} starts as {name}, but line {line} is not. The file is cut short or was "
            f"joined from two. {_SAVE_AGAIN}"
        )
    if _has_utf8_letters(path):
        raise InputError(
            f"{label} is partly UTF-8, but line {line} is not, so names would be garbled. "
            f"{_SAVE_AGAIN}"
        )
    if (line := _first_bad_line(path, label, "cp1252")) is not None:
        raise InputError(f"{label}: line {line} is neither UTF-8 nor Windows-1252. {_SAVE_AGAIN}")
    return "cp1252"


def _unmarked_utf16(start: bytes) -> str | None:
    """No other text has a zero in every second byte."""
    zeros = [not byte for byte in start]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else None


def _first_bad_line(path: Path, label: str, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    with path.open("rb") as file:
        while True:
            block = file.read(_BLOCK_BYTES)
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeDecodeError as error:
                good = error.object[: error.start].decode(error.encoding, "replace")
                return line + good.count("\n")
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(
                    f"{label} is not CSV, xlsx, Parquet or Hyper, or it is damaged: line {line} "
                    "holds a zero byte. Export it again."
                )
            if not block:
                return None
            line += text.count("\n")


def _has_utf8_letters(path: Path) -> bool:
    with path.open("rb") as file:
        return any(map(_SURELY_UTF8.search, iter(lambda: file.read(_BLOCK_BYTES), b"")))
