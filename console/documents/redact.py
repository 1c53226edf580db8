"""Takes passwords out of the free text that the model keeps."""

import re

HIDDEN = "***"

_KEYS = r"(?:password|passwd|pwd|secret|secret[_-]?(?:access[_-]?)?key|token|api[_-]?key)"
_HINTS = ("passw", "pwd", "secret", "token", "apikey", "api_key", "api-key", "identified", "@")
_QUOTED = r"'(?:[^']|'')*+'|\"(?:[^\"]|\"\")*+\""
# scheme://user:password@host, and Oracle's thin:user/password@host.
_IN_URL = re.compile(r"(://[^/\s:@'\"]{0,256}:|:thin:[^/\s@]{1,256}/)[^\s'\"]{1,256}(?=@)")
# key=value in a connection string or a URL's query.
_IN_SETTING = re.compile(
    rf"({_KEYS}=)(?:\{{(?:[^}}]|}}}})*+\}}?|''[^']+''|[^\s;&'\"<\[][^\s;&'\"]*)", re.I
)
_IN_STATEMENT = re.compile(
    rf"({_KEYS}\s*+(?:=\s*+N?|(?<=\s)))(?:{_QUOTED})|(identified\s+by\s+)(?:{_QUOTED}|[^\s;]+)",
    re.I,
)
_LITERAL = re.compile(r"--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']|'')*+'?|\$\$.*?(?:\$\$|\Z)", re.S)
_USER_INFO = re.compile(r"^([^/@]*//|[^/@]*:thin:|)[^?;]*@")


def text(value: str) -> str:
    """A formula, a URL or any other text."""
    if not _may_hold_secret(value):
        return value
    return _IN_SETTING.sub(rf"\1{HIDDEN}", _IN_URL.sub(rf"\1{HIDDEN}", value))


def sql(value: str) -> str:
    """SQL. A comparison of two columns, such as `a.token=b.token`, stays as it is."""
    if not _may_hold_secret(value):
        return value
    value = _LITERAL.sub(lambda match: text(match[0]), value)
    return _IN_STATEMENT.sub(lambda match: f"{match[1] or match[2]}'{HIDDEN}'", value)


def address(value: str) -> str:
    """A server or a URL, without its sign-in and its options, which can hold keys of any name."""
    value = _IN_URL.sub(r"\1", value)
    return text(re.split(r"[?;]", _USER_INFO.sub(r"\1", value), maxsplit=1)[0])


def value_of(name: str, value: str) -> str:
    """The value of a parameter, which its name may give away as a password."""
    return HIDDEN if re.search(rf"{_KEYS}\]?$", name, re.I) else text(value)


def _may_hold_secret(value: str) -> bool:
    lowered = value.lower()
    return any(hint in lowered for hint in _HINTS)
