"""The problems of the assets: findings, broken content, failing refreshes and failed deep pulls."""

import asyncio
from collections.abc import Callable, Collection

from console.client.today import Severity
from console.engine.today.problems import Look, Problem, few, grouped, split_by, total
from console.store import broken, scope, today, usage
from console.store.database import Store
from console.store.today import FailingRefresh, OpenFinding, Subject
from console.text import counted

_MOST_OF_A_CAUSE = 5
_MOST_OF_A_KIND = 10
# A deep pull that failed is often tried again with success.
_DEEP_PULL_PATIENCE = 120
# The severity of each kind of finding, and what it says of several assets.
_FINDINGS: dict[str, tuple[Severity, str]] = {
    "security_removed": ("critical", "A security filter was removed from"),
    "security_exposed": ("critical", "Secured rows are exposed by"),
    "security_changed": ("error", "A security filter was changed in"),
    "security_bypassable": ("error", "People can get round the row filter of"),
    "security_unused": ("warning", "A security calculation filters nothing in"),
    "password_embedded": ("warning", "An embedded password may defeat the row filter of"),
    "connection_moved": ("warning", "A connection has moved in"),
    "entitlement_stale": ("warning", "Entitlements name people who are not on the site in"),
    "entitlement_missing": ("warning", "People who can open them have no entitlement in"),
}


async def look_at_findings(store: Store, known: Collection[str]) -> Look:
    async with store.read() as db:
        found = await today.open_findings(db)
    return Look(await asyncio.to_thread(_findings, found, known))


async def look_at_broken(store: Store, known: Collection[str]) -> Look:
    async with store.read() as db:
        sites = await scope.sites_of(db, None)
        causes = await broken.by_cause(db, sites)
        assets = await today.subjects(db, (key for _, keys in causes for key in keys))
        unchecked = await broken.unchecked_sources(db, sites)
    unknowns = [f"The fields of {counted(unchecked, 'data source')} in use are unknown."]
    problems = await asyncio.to_thread(_broken, causes, assets, known)
    return Look(problems, unknowns if unchecked else [])


async def look_at_refreshes(store: Store, known: Collection[str]) -> Look:
    async with store.read() as db:
        failing = await today.failing_refreshes(db)
        fed = await usage.workbooks_fed(db, [each.key for each in failing]) if failing else {}
    return Look(await asyncio.to_thread(_refreshes, failing, fed, known))


async def look_at_deep_pulls(store: Store, known: Collection[str]) -> Look:
    async with store.read() as db:
        failed = await today.failed_deep_pulls(db)
    return Look([_deep_pulls(same) for same in split_by(failed, lambda each: each.environment)])


def _findings(found: list[OpenFinding], known: Collection[str]) -> list[Problem]:
    problems = []
    for of_kind in split_by(found, lambda each: (each.environment, each.kind)):
        environment, kind = of_kind[0].environment, of_kind[0].kind
        severity, words = _FINDINGS.get(kind, ("error", "There are findings on"))
        each_asset = [
            Problem(
                *(f"finding {kind} {same[0].key}", severity, "finding", same[0].name),
                *(" ".join(dict.fromkeys(each.message for each in same)), environment),
                parts=[f"{each.number} {each.at}" for each in same],
                asset=same[0].id,
                cause=kind,
            )
            for same in split_by(of_kind, lambda each: each.key)
        ]

        def describe(rest: list[Problem], words: str = words) -> tuple[str, str]:
            return _assets(rest), f"{words} {_names(rest)}. See `tabops findings`."

        key = f"findings {environment} {kind}"
        problems += grouped(each_asset, known, key, _MOST_OF_A_CAUSE, describe)
    return problems


def _broken(
    causes: list[tuple[str, list[int]]], assets: dict[int, Subject], known: Collection[str]
) -> list[Problem]:
    reasons: dict[int, list[str]] = {}
    for cause, keys in sorted(causes):
        for key in assets.keys() & keys:
            reasons.setdefault(key, []).append(cause)
    each_asset = [
        Problem(
            *(f"broken {key}", "error", "broken", assets[key].name, " ".join(texts)),
            assets[key].environment,
            parts=texts,
            asset=assets[key].id,
            cause=texts[0],
        )
        for key, texts in sorted(reasons.items())
    ]

    def describe(rest: list[Problem]) -> str:
        return f"{_names(rest)}. Each: {rest[0].cause} See `tabops broken`."

    return _by_cause(each_asset, known, describe, "are broken in other ways. See `tabops broken`.")


def _refreshes(
    failing: list[FailingRefresh], fed: dict[int, list[str]], known: Collection[str]
) -> list[Problem]:
    starved = {f"refresh {each.key}": fed[each.key] for each in failing}

    def starving(keys: list[str]) -> str:
        names = few(dict.fromkeys(name for key in keys for name in starved[key]))
        return f" Stale data reaches {names}." if names else ""

    def single(each: FailingRefresh) -> Problem:
        key = f"refresh {each.key}"
        how = "is not running"
        if each.failures:
            how = "failed" if each.failures == 1 else f"failed {each.failures:,} times in a row"
        if each.suspended and each.failures:
            how += f" and is {'probably ' if each.suspended == 'probably' else ''}suspended"
        text = f"Its refresh {how}: {each.cause.rstrip('.')}.{starving([key])}"
        return Problem(
            *(key, "error", "refresh", each.name, text, each.environment),
            parts=["failing", "suspended"] if each.suspended else ["failing"],
            asset=each.id,
            cause=each.cause,
        )

    def describe(rest: list[Problem]) -> str:
        cause, keys = (rest[0].cause or "").rstrip("."), [each.key for each in rest]
        return f"The refreshes of {_names(rest)} fail: {cause}.{starving(keys)}"

    others = "fail to refresh for other causes. See `tabops refresh-causes`."
    return _by_cause(list(map(single, failing)), known, describe, others)


def _by_cause(
    each_asset: list[Problem],
    known: Collection[str],
    describe: Callable[[list[Problem]], str],
    others: str,
) -> list[Problem]:
    """Many assets of one cause become one item, and so do the last of many causes."""
    problems = []
    for nearby in split_by(each_asset, lambda each: each.environment):
        prefix, of_causes = f"{nearby[0].what} in {nearby[0].environment}", []
        for same in split_by(nearby, lambda each: each.cause):
            key = f"{prefix} by {same[0].cause}"
            of_causes += grouped(
                same, known, key, _MOST_OF_A_CAUSE, lambda rest: (_assets(rest), describe(rest))
            )
        # The widest causes keep items of their own.
        of_causes.sort(key=lambda each: (each.key not in known, -each.count))
        room = 0 if prefix in known else _MOST_OF_A_KIND - 1
        problems += of_causes[:room]
        problems += grouped(
            of_causes[room:], known, prefix, 1, lambda rest: (_assets(rest), f"They {others}")
        )
    return problems


def _deep_pulls(failed: list[Subject]) -> Problem:
    environment, names = failed[0].environment, few(each.name for each in failed)
    text = (
        f"The deep pull of {names} failed, so what is wrong inside is unknown. "
        "See `tabops assets --failed`, then mend each or use `tabops set-aside`."
    )
    return Problem(
        *(f"deep {environment}", "warning", "pull", environment, text, environment),
        parts=[str(each.key) for each in failed],
        count=len(failed),
        asset=failed[0].id if len(failed) == 1 else None,
        cause="deep pull",
        patience=_DEEP_PULL_PATIENCE,
    )


def _assets(problems: list[Problem]) -> str:
    return counted(total(problems), "asset")


def _names(problems: list[Problem]) -> str:
    return few(each.name for each in problems)
