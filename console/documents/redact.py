"""Takes passwords out of the free text that the model keeps."""

import re

from console.documents.names import NAME

HIDDEN = "***"

_KEYS = r"(?:password|passwd|pwd|secret(?:[_-]?access)?(?:[_-]?key)?|token|api[_-]?key)"
# The patterns are slow, and none but `_IN_SIGN_IN` matches a text that has none of these.
_HINTS = (
    *("passw", "pwd", "secret", "token", "apikey", "api_key", "api-key", "account.key"),
    *("://", ":thin:", "identified", "sp_setapprole", "sp_addl", "crypt", "openrowset"),
)
_SIGN_IN_HINTS = ("conn", ".logon")
_STRING = r"'(?:[^']|'')*+'?"
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"
# scheme://user:password@host, and Oracle's thin:user/password@host.
_IN_URL = re.compile(r"(://[^/\s:@'\"]{0,256}:|:thin:[^/\s@]{1,256}/)[^\s'\"]{1,256}(?=@)")
# key=value in a connection string or a URL's query.
_IN_SETTING = re.compile(
    rf"({_KEYS} ?= ?)(?:\{{(?:[^}}]|}}}})*+\}}?|''[^']+''|[^\s;&'\"<\[][^\s;&'\"]*)", re.I
)
# key: value in JSON, a header or a comment.
_AFTER_COLON = re.compile(rf"""({_KEYS}(?:"\s*+:\s*+"|: ++))[^\s"']++""", re.I)
_ARGUMENT = rf"(?:N?{_STRING}|NULL\b)"
_IN_STATEMENT = re.compile(
    rf"({_KEYS}(?:\s*+=\s*+|\s++)N?){_STRING}"
    rf"|(identified\s+by\s+|\bset\s++[\w.]{{0,200}}?(?:{_KEYS}|account\.key[\w.]*+)\s*+=\s*+)"
    rf"(?:{_STRING}|\"[^\"]*\"|[^\s;]+)"
    rf"|(\bsp_(?:setapprole|addlogin|addlinkedsrvlogin|password)\s+)"
    rf"{_STRING}(?:\s*,\s*{_ARGUMENT})*"
    rf"|(\bopenrowset\s*+\(\s*+{_ARGUMENT}\s*+,(?:\s*+{_ARGUMENT}\s*+;){{2}}\s*+N?){_STRING}"
    rf"|(cryptbypassphrase\s*+\(\s*+N?"
    rf"|(?:\b|_)(?:en|de)crypt\s*+\((?:[^(),']|\([^()]*+\))*+,\s*+){_STRING}",
    re.I,
)
# The sign-ins of SQL*Plus, Db2 and Teradata's BTEQ, which get pasted into initial SQL.
_IN_SIGN_IN = re.compile(
    r"((?:^|;|--)[ \t]*+(?:conn(?:ect)?[ \t]++[\w$#\"]++/"
    r"|connect\s++to\s++\S++\s++user\s++\S++\s++using\s++"
    r"|\.logon\s++[^\s,]++\s*+,\s*+))"
    rf"(?:{_STRING}|\"[^\"]*+\"|[^\s;@]++)",
    re.I | re.M,
)
_SQL_TEXT = re.compile(
    rf"\"[^\"]*\"|(--[^\n]*|{_BLOCK_COMMENT}|{_STRING}|\$\$.*?(?:\$\$|\Z))", re.S
)
_FORMULA_TEXT = re.compile(rf"{NAME}|(//[^\n]*|{_BLOCK_COMMENT}|{_STRING}|\"[^\"]*\"?)", re.S)
_USER_INFO = re.compile(r"^([^/@]*//|[^/@]*:thin:|)[^?;]*@")
_SECRET_NAME = re.compile(rf"{_KEYS}\]?$", re.I)


def text(value: str) -> str:
    """A URL, a connection string or any other text."""
    if not _may_hold_secret(value):
        return value
    for pattern in (_IN_URL, _IN_SETTING, _AFTER_COLON):
        value = pattern.sub(rf"\1{HIDDEN}", value)
    return value


def formula(value: str) -> str:
    """A calculation. Only its strings and comments are touched."""
    return _FORMULA_TEXT.sub(_literal, value) if _may_hold_secret(value) else value


def sql(value: str) -> str:
    """SQL. A comparison of two columns, such as `a.token=b.token`, stays as it is."""
    if _may_hold_secret(value, _SIGN_IN_HINTS):
        value = _IN_SIGN_IN.sub(rf"\1{HIDDEN}", value)
    if not _may_hold_secret(value):
        return value
    # The quote in `'?token=' || a` ends a string, so no secret follows it.
    ends = {match.end() for match in _SQL_TEXT.finditer(value)}

    def hide(match: re.Match[str]) -> str:
        lead = match[match.lastindex or 1]
        opens_string = match.start() + len(lead) + 1 not in ends
        return f"{lead}'{HIDDEN}'" if opens_string else match[0]

    return _SQL_TEXT.sub(_literal, _IN_STATEMENT.sub(hide, value))


def address(value: str) -> str:
    """A server or a URL, without its sign-in and its options, which can hold keys of any name."""
    value = _IN_URL.sub(r"\1", value)
    return text(re.split(r"[?;]", _USER_INFO.sub(r"\1", value), maxsplit=1)[0])


def value_of(name: str, value: str) -> str:
    """The value of a parameter, which its name may give away as a password."""
    return HIDDEN if _SECRET_NAME.search(name) else text(value)


def _literal(match: re.Match[str]) -> str:
    return text(match[1]) if match[1] else match[0]


def _may_hold_secret(value: str, hints: tuple[str, ...] = _HINTS) -> bool:
    lower = value.lower()
    # A plain loop takes half the time of `any`, and every formula comes here.
    for hint in hints:  # noqa: SIM110
        if hint in lower:
            return True
    return False
