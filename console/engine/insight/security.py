"""The row-level security on an asset: its own, and what it inherits from the sources it reads."""

from collections.abc import Iterator

from msgspec.structs import replace

from console.client.contents import Rule
from console.client.insight import Placed
from console.documents.model import Document
from console.engine.insight.library import Library
from console.store import scope
from console.store.database import Connection


async def outdated(db: Connection, library: Library) -> dict[int, str]:
    """Why the stored document of an asset may no longer be what the server has."""
    return {
        each.key: "it is waiting for a deep pull" if each.queued else "its last deep pull failed"
        for each in await scope.page_of(db, library.links)
        if each.queued or each.last_result == "FAILURE"
    }


def row_security(
    library: Library, asset: int, document: Document, doubts: dict[int, str]
) -> list[Rule]:
    rules = list(_own(document, [], "this virtual connection"))
    # A flow reads as the account that runs it, so nothing is inherited by or through one.
    if document.kind != "flow":
        rules += _inherited(library, asset, document, doubts, [])
    return [rule for place, rule in enumerate(rules) if rule not in rules[:place]]


def _own(document: Document, through: list[str], holder: str) -> Iterator[Rule]:
    for policy in document.policies:
        state = "policy" if policy.id else "unknown"
        yield Rule(datasource=holder, field=policy.name, state=state, sheets=[], through=through)
    labels = {source.name: source.label for source in document.datasources}
    for rule in () if document.policies else document.security:
        yield Rule(
            datasource=holder if through else labels.get(rule.source, rule.source),
            field=rule.label,
            state=rule.state,
            sheets=list(rule.sheets),
            through=through,
        )


def _inherited(
    library: Library, asset: int, document: Document, doubts: dict[int, str], way: list[Placed]
) -> Iterator[Rule]:
    for source in document.datasources:
        names = {
            each.virtual: each.settings.get("resourceName") or each.virtual
            for each in source.connections
            if each.virtual is not None
        } | {name: name for name in source.published}
        for link, name in names.items():
            above = library.source(asset, link)
            if above in way:
                continue
            through = [*(each.name for each in way), above.name if above else name or source.label]
            if not above:
                yield _unknown(through, "was deleted, or cannot be seen on its site")
            elif not (opened := library.open(above.key)):
                yield _unknown(through, "has not been inspected")
            else:
                rules = [
                    *_own(opened[0], through, above.name),
                    *_inherited(library, above.key, opened[0], doubts, [*way, above]),
                ]
                doubt = doubts.get(above.key)
                if source.extract:
                    # An extract is filled once, as one user.
                    doubt = f"{source.label} keeps an extract, which may show everyone its rows"
                yield from (_doubted(rule, doubt) for rule in rules)


def _doubted(rule: Rule, doubt: str | None) -> Rule:
    if not doubt or rule.state in ("unused", "unknown"):
        return rule
    why = f"{rule.through[-1]} was seen to have the rule {rule.field}, but {doubt}"
    return replace(rule, state="unknown", why=why)


def _unknown(through: list[str], cause: str) -> Rule:
    why = f"it reads {through[-1]}, which {cause}"
    return Rule(
        datasource=through[-1], field="", state="unknown", sheets=[], through=through, why=why
    )
