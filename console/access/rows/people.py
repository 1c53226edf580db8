"""People as a security filter sees them."""

from functools import cached_property

from msgspec import Struct

from console.access.rows.terms import Attribute

# What may surround a name in a cell without making it another name.
SPACES = " \t\r\n\xa0\u2007\u202f\u3000\u200b\ufeff"


class Person(Struct, frozen=True, gc=False):
    """None stands for what is not known. A directory's group is written `domain\\name`."""

    name: str
    full_name: str | None = None
    domain: str | None = None
    groups: frozenset[str] | None = None

    @property
    def lacks(self) -> frozenset[Attribute]:
        optional: tuple[Attribute, ...] = ("full_name", "domain", "groups")
        return frozenset(each for each in optional if getattr(self, each) is None)


class People(Struct, frozen=True, dict=True):
    persons: list[Person]
    is_complete: bool = True

    def find(self, typed: str) -> list[Person]:
        """Everyone whom a typed name may mean.

        A name that the site lacks may be that of someone who has left it, from any of its domains.
        """
        typed = typed.strip(SPACES)
        domain, _, name = typed.rpartition("\\")
        found = self._by_name.get(fold(typed)) or [
            each
            for each in self._by_name.get(fold(name), ())
            if fold(each.domain or "") == fold(domain)
        ]
        if found or domain:
            return found or [Person(name, domain=domain)]
        return [Person(name, domain=each) for each in self._domains] or [Person(name)]

    @cached_property
    def _by_name(self) -> dict[str, list[Person]]:
        found: dict[str, list[Person]] = {}
        for each in self.persons:
            found.setdefault(fold(each.name), []).append(each)
        return found

    @cached_property
    def _domains(self) -> list[str]:
        return sorted({each.domain for each in self.persons if each.domain})


def fold(name: str) -> str:
    return name.strip(SPACES).lower()
