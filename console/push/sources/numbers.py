"""Numbers as people write them. None is rounded, and none is read by a guess."""

import ctypes
import math
import re
from decimal import Decimal

from console.push.sources.columns import FLOAT_KINDS, SINGLE, HyperColumn
from console.push.sources.spelling import MisfitError, Spelling, matches

_INTEGER_BITS = {"SMALLINT": 16, "INTEGER": 32, "BIGINT": 64}
NUMBER_KINDS = (*_INTEGER_BITS, "NUMERIC", *FLOAT_KINDS)

# Programs, and `exact_number`, write this form with a decimal point in every region.
_MACHINE = re.compile(r"-?[0-9]+(\.[0-9]+)?e[+-]?[0-9]{1,4}")
_EITHER_WAY = r"[1-9][0-9]{0,2}[.,][0-9]{3}"
_CURRENCY = "$€£¥₹"
_FORMATTED = re.compile(
    rf"(?P<before>[-+(]?) ?(?:[{_CURRENCY}] ?(?P<inner>[-(]?))?"
    r"(?P<digits>[0-9.,](?:[0-9., ']*[0-9.,])?)(?P<exponent>[eE][+-]?[0-9]{1,4})?"
    rf"(?: ?[{_CURRENCY}])?(?P<after>[-)]?)"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_LOOK_ALIKES = str.maketrans(
    "\u2212\u2019\xa0\u202f\u2009０１２３４５６７８９．", "-'   0123456789."
)
_NOT_FINITE = ("nan", "inf", "-inf", "infinity", "-infinity")
_MARK_NAMES = {".": "a decimal point", ",": "a decimal comma"}


def exact_number(digits: str) -> str:
    """Mark a number that came typed, so that no decimal mark setting applies to it."""
    digits = digits.lower()
    return digits if "e" in digits or not digits[-1].isdigit() else digits + "e0"


def as_single(number: float) -> float:
    """The nearest number that 32 bits hold."""
    return ctypes.c_float(number).value


def _form(mark: str) -> re.Pattern[str]:
    group = "[, ']" if mark == "." else "[. ']"
    # India groups digits in twos, as in 12,34,567.
    whole = (
        rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    )
    return re.compile(rf"(?P<whole>{whole})(?:[{mark}](?P<fraction>[0-9]*))?")


def _proof(mark: str, other: str) -> str:
    """Values that only `mark` explains: 1.5, 0.125, 1234.567, 1,234.567 and 1,234,567."""
    return (
        rf"[^e]*[{mark}]([0-9]{{1,2}}|[0-9]{{4,}})([^0-9.,e][^e]*)?"
        rf"|[^0-9]*(0?|[0-9]{{4,}}|[0-9{other} ']*[{other} '][0-9]{{3}})[{mark}][0-9]{{3}}[^0-9]*"
        rf"|[^0-9]*[0-9]{{1,3}}([{other}][0-9]{{3}}){{2,}}[^0-9]*"
    )


_FORMS = {mark: _form(mark) for mark in _MARK_NAMES}
_PROOFS = {".": _proof(".", ","), ",": _proof(",", ".")}


class NumberSpelling(Spelling):
    proofs = _PROOFS

    def __init__(self, column: HyperColumn, mark: str | None, *, trusts_point: bool) -> None:
        super().__init__(column, mark)
        self._trusts_point = trusts_point

    def plain(self, value: str) -> str:
        if self.column.kind in _INTEGER_BITS:
            return f"({matches(value, '-?[0-9]{1,19}')} AND {self._castable(value)})"
        whole, fraction = "[0-9]{1,15}", r"(\.[0-9]{1,20})?"
        if self.column.kind == SINGLE:
            whole = "[0-9]{1,7}"
        if self.column.kind == "NUMERIC":
            precision, scale = self.column.size
            whole = f"[0-9]{{1,{precision - scale}}}" if precision > scale else "0"
            fraction = rf"(\.[0-9]{{1,{scale}}})?" if scale else ""
        if self.way == ",":
            return matches(value, f"-?{whole}({fraction}e0)?")
        plain = matches(value, f"-?{whole}{fraction}(e0)?")
        if self.way or self._trusts_point:
            return plain
        return f"({plain} AND NOT {matches(value, '-?' + _EITHER_WAY)})"

    def read(self, text: str) -> str:
        text = text.translate(_LOOK_ALIKES).strip()
        is_float = self.column.kind in FLOAT_KINDS
        if is_float and text.lower() in _NOT_FINITE:
            return text
        number = Decimal(text) if _MACHINE.fullmatch(text) else self._parse(text)
        return self._as_float(number) if is_float else self._as_exact(number)

    def _parse(self, text: str) -> Decimal:
        parts = _FORMATTED.fullmatch(text)
        sign = parts and _SIGNS.get(parts["before"] + (parts["inner"] or "") + parts["after"])
        if not parts or sign is None or not parts["digits"].strip("., '"):
            raise MisfitError("is not a number")
        exponent = parts["exponent"] or ""
        for mark in self._marks(parts["digits"], has_exponent=bool(exponent)):
            if form := _FORMS[mark].fullmatch(parts["digits"]):
                whole = re.sub("[^0-9]", "", form["whole"]) or "0"
                number = Decimal(f"{sign}{whole}.{form['fraction'] or ''}{exponent}")
                if exponent.startswith("E+"):
                    self._require_all_digits(number)
                return number
        with_mark = f" with {_MARK_NAMES[self.way]}{self._because()}" if self.way else ""
        raise MisfitError(f"is not a number{with_mark}")

    def _require_all_digits(self, number: Decimal) -> None:
        """A spreadsheet saves 123456789012 as 1.23457E+11."""
        scale = self.column.size[1] if self.column.kind == "NUMERIC" else 0
        if self.column.kind not in FLOAT_KINDS and int(number.as_tuple().exponent) > -scale:
            raise MisfitError(
                "is a number that a spreadsheet has shortened, so digits may be lost. "
                "Export it with all its digits"
            )

    def _marks(self, digits: str, *, has_exponent: bool) -> str:
        """The decimal marks to try."""
        if self.way:
            return self.way
        if not re.fullmatch(_EITHER_WAY, digits):
            return ".,"
        if has_exponent:
            return digits[-4]
        if self._trusts_point and (digits[-4] == "." or self.column.kind in _INTEGER_BITS):
            return "."
        raise MisfitError(
            f"could be {digits[:-4]}{digits[-3:]} or a decimal. Say which mark starts the "
            "decimals with --decimal-mark (decimal_mark in a target)",
            remedy=["decimal_mark"],
        )

    def _as_float(self, number: Decimal) -> str:
        nearest = as_single(float(number)) if self.column.kind == SINGLE else float(number)
        if math.isinf(nearest) or (number and not nearest):
            raise MisfitError(f"is out of the range of a {self.column.type}")
        is_whole = number == number.to_integral_value()
        shortest = f"{nearest:.7g}" if self.column.kind == SINGLE else repr(nearest)
        if is_whole and number not in (Decimal(nearest), Decimal(shortest)):
            raise MisfitError(f"has more digits than a {self.column.type} keeps")
        return repr(nearest)

    def _as_exact(self, number: Decimal) -> str:
        if bits := _INTEGER_BITS.get(self.column.kind):
            scale, fits = 0, -(2 ** (bits - 1)) <= number < 2 ** (bits - 1)
        else:
            precision, scale = self.column.size
            fits = number.copy_abs() < 10 ** (precision - scale)
        if not fits:
            raise MisfitError(f"is too large for {self.column.type}")
        digits = f"{number:.{scale}f}"
        if Decimal(digits) != number:
            raise MisfitError(
                f"has more decimals than {self.column.type} keeps"
                if scale
                else "is not a whole number"
            )
        return digits
