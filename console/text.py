"""Keeps text from users and servers as text, and decodes files as people save them."""

import codecs
import re

# Control codes, the marks that reorder a line on screen, and halves of surrogate pairs.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_BLOCK = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = re.compile(f"[\t\n{_UNSAFE}]")

# Detection takes three times this much memory, so it sees no more of a larger file.
DETECTED_BYTES = 64_000_000
# Without "ascii" in the list, a file with a plain start is taken for Windows-1252.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def _spell_out(match: re.Match[str]) -> str:
    return match.group().encode("unicode_escape").decode()


def plain_line(text: str) -> str:
    """`text` on one line, with anything a terminal would obey spelled out, as in `\\x1b`."""
    return _UNSAFE_IN_LINE.sub(_spell_out, text)


def plain_block(text: str) -> str:
    """Like `plain_line`, but line breaks and tabs stay."""
    return _UNSAFE_IN_BLOCK.sub(_spell_out, text.replace("\r\n", "\n"))


def detect_encoding(data: bytes) -> str:
    """The encoding of a file that starts with `data`. Raises UnicodeError if it is not text."""
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=DETECTED_BYTES)["encoding"]
    if found is None:
        raise UnicodeError("the encoding is unknown")
    return "utf-8" if found == "ascii" else found


def decode(data: bytes) -> str:
    """A whole file as text. Raises UnicodeError."""
    return data.decode(detect_encoding(data))


def encoding_name(encoding: str) -> str:
    """The usual name of an encoding, as in `Windows-1250` for `cp1250`. Raises ValueError."""
    try:
        # Unlike a look-up, this also refuses codecs that are not for text, such as `zip`.
        "".encode(encoding)
    except (LookupError, ValueError):
        raise ValueError(
            f"{encoding!r} is not an encoding. Give --encoding (encoding in a target) a name "
            "such as utf-8, windows-1250 or shift-jis"
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig").upper().replace("CP125", "Windows-125")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shortened(text: str, longest: int = 300) -> str:
    """A name or a cell for a message, which must stay readable however long that is."""
    return text if len(text) <= longest else f"{text[:longest]}..."


def some(shown: list[str], total: int) -> str:
    """The first few of `total` things, as in `a, b and 5 more`."""
    more = f" and {total - len(shown):,} more" if total > len(shown) else ""
    return ", ".join(map(shortened, shown)) + more
