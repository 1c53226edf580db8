"""Brings one site's findings about access up to date, and writes only those that differ."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from console.access.audience import Audience
from console.access.facts import CLOSED_TO_ALL, GROUP_SETS, GROUPS, MEMBERSHIPS, USERS
from console.access.findings.bypass import bypasses
from console.access.findings.exposure import ALL_USERS, copies, embedded_passwords, openings
from console.access.findings.secured import SecuredContent
from console.access.findings.subjects import Subjects
from console.access.findings.verdicts import FindingChange, Identity, Verdict, changes
from console.access.stored import SiteAccess
from console.engine.findings import entitlements
from console.engine.findings.entitlements import MISSING, STALE, Entitled
from console.engine.findings.loading import secured_content
from console.push.context import PushContext
from console.store import access_findings, facts, inspections, pushed_tables
from console.store.access_findings import StandingFinding
from console.store.row_filters import Embedding
from console.text import counted
from console.units import timestamp

# A push may be waiting to write.
_FINDINGS_AT_ONCE = 50
_FACTS_AT_ONCE = 1000
_MOST_LOGGED = 20


@dataclass
class SiteReview:
    context: PushContext
    site: SiteAccess
    # What could not be told.
    notes: list[str] = field(default_factory=list)
    # Whether a later list of users could settle a doubt, even if it is the same list.
    awaits_users: bool = False

    async def run(self, embeds: dict[int, Embedding]) -> None:
        site = self.site
        async with self.context.store.read() as db:
            stored = await access_findings.standing(db, site.site.key)
        standing = {each.finding.identity: each for each in stored}
        opened = {key for key, _, name in standing if name == ALL_USERS}
        content = await secured_content(site, opened, embeds)
        users = site.passes["users"]
        audience = await self._audience()
        subjects = Subjects(audience, is_whole=bool(users and not (users.note or audience.doubt)))
        was_closed = await site.facts(CLOSED_TO_ALL)
        unreadable = {key for key, each in content.filtering.items() if each.is_unreadable}
        closed: dict[str, tuple[bool]] = {}

        def judge() -> list[Verdict]:
            is_open = {}
            for key in content.secured | opened:
                state = subjects.is_open_to_everyone(content.items.get(key))
                if content.assets[key].id in was_closed or key in opened:
                    is_open[key] = state
                elif state is False:
                    closed[content.assets[key].id] = (True,)
            return [
                *bypasses(content, subjects),
                *copies(content, subjects),
                *openings(content, subjects, is_open),
                *embedded_passwords(content, subjects, standing),
                *(Verdict(each, has_doubt=True) for each in standing if each[0] in unreadable),
            ]

        verdicts = await asyncio.to_thread(judge)
        verdicts += await self._entitlements(content, subjects, standing)
        await self._save(await asyncio.to_thread(list, changes(standing, verdicts)), content)
        ids = list(closed)
        for at in range(0, len(ids), _FACTS_AT_ONCE):
            batch = {key: closed[key] for key in ids[at : at + _FACTS_AT_ONCE]}
            async with self.context.store.write() as db:
                await facts.save(db, site.site.key, CLOSED_TO_ALL, batch)
        doubtful = {each.identity[0] for each in verdicts if each.has_doubt}
        if doubtful and not audience.doubt:
            self._note(f"on {counted(len(doubtful), 'secured asset')} not everything can be told")
        if unreadable:
            self._note(f"{counted(len(unreadable), 'asset')} must be pulled again to be checked")

    async def _audience(self) -> Audience:
        """Its bits keep their meaning from one review to the next."""
        site = self.site
        doubt = site.unread("users") or site.unread("permissions")

        async def make() -> Audience:
            directory = await site.directory(doubt)
            async with self.context.store.read() as db:
                order = await access_findings.user_order(db, site.site.key)
            return await asyncio.to_thread(Audience, directory, order)

        kinds = USERS, GROUPS, MEMBERSHIPS, GROUP_SETS
        return await site.kept("subjects", kinds, make, doubt, site.unread("groups"))

    async def _entitlements(
        self,
        content: SecuredContent,
        subjects: Subjects,
        standing: Mapping[Identity, StandingFinding],
    ) -> list[Verdict]:
        async with self.context.store.read() as db:
            pushed = {table.datasource_id for table in await pushed_tables.every(db)}
        sources = {key for key in content.workbooks if content.assets[key].id in pushed}
        if unpushed := len(content.workbooks.keys() - sources):
            what = counted(unpushed, "filtered data source")
            self._note(f"no push has put the entitlements of {what} on record")
        verdicts = []
        for key in sources:
            source, found = content.assets[key], None
            if not subjects.audience.doubt:
                found = await self._entitled(key, source.id, subjects.audience)
            if isinstance(found, str):
                self._note(f"the rows of {source.name} were not checked, as {found}")
            if isinstance(found, Entitled):
                old, listed_at = standing.get((key, STALE, "")), self.site.as_of("users") or ""
                earlier = old.finding.affected.names if old else ()
                self.awaits_users |= bool(found.strangers) and listed_at < found.as_of
                verdicts += [
                    entitlements.stale_rows(key, found, subjects, listed_at, earlier),
                    await asyncio.to_thread(
                        entitlements.missing_rows, key, found, subjects, content
                    ),
                ]
            elif found or subjects.audience.doubt:
                verdicts += [Verdict((key, kind, ""), has_doubt=True) for kind in (STALE, MISSING)]
        return verdicts

    async def _entitled(
        self, key: int, source_id: str, audience: Audience
    ) -> Entitled | str | None:
        """Hyper is asked again only when the rows, the filter or the people have changed."""
        async with self.context.store.read() as db:
            tables = await pushed_tables.of_datasource(db, self.site.environment, "", source_id)
            record = await access_findings.entitlements_version(db, [each.id for each in tables])
            document = await inspections.packed_documents(db, [key])
        if not tables:
            return "its entitlements are not on record in this environment"
        make = partial(entitlements.entitled, self.context, tables, audience)
        return await self.site.kept(f"entitled {key}", [], make, audience, record, document)

    async def _save(self, found: list[FindingChange], content: SecuredContent) -> None:
        activity, environment, opened = self.context.activity, self.site.environment, []
        for at in range(0, len(found), _FINDINGS_AT_ONCE):
            async with self.context.store.write() as db:
                for old, new in found[at : at + _FINDINGS_AT_ONCE]:
                    if await access_findings.save(db, old, new, timestamp()) and new:
                        opened.append(new)
        for each in opened[:_MOST_LOGGED]:
            activity.log("warning", each.message, environment, content.assets[each.asset].name)
        if more := len(opened[_MOST_LOGGED:]):
            activity.log("warning", f"{counted(more, 'more finding')} opened.", environment)
        for topic in ("changes", "assets", "projects", "environments") if found else ():
            activity.changed(topic, environment)

    def _note(self, clause: str) -> None:
        self.notes.append(f"In {self.site.title}, {clause}.")
