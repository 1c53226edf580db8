"""Works out what a publish means: its entitlement tables, its place and its target."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from tableauhyperapi import TableName

from console.client.protocol import Caller
from console.client.publishing import PreviewPublish
from console.config.file import require_name
from console.config.target import Target
from console.errors import InputError, RefusedError
from console.push.context import PushContext
from console.push.plan.locate import LocatedSource, NoSuchDataSourceError, find, targets_of
from console.push.publish import checks
from console.push.publish.file import PublishFile, open_file
from console.push.publish.model import place_of
from console.push.publish.operation import PublishOperation
from console.push.publish.place import find_place
from console.push.request import CheckedRequest, Publication
from console.push.sources import FileSource, ReadOptions
from console.push.sources.typed import dotted

_LONGEST_TARGET_NAME = 64


@dataclass(frozen=True)
class Publisher:
    context: PushContext
    caller: Caller
    call: PreviewPublish
    # Starts a pull of an environment, so that the console shows what was published.
    pull: Callable[[str], Awaitable[object]]

    async def prepare(self, path: Path) -> PublishOperation:
        """`path` is alone in a folder, which the operation deletes when it is closed."""
        saved = self._saved_target()
        environment = self.call.environment or (saved.environment if saved else self._only())
        self.context.config.require_writable(environment)
        self.context.gateway(environment).ask_again()
        file = await self.context.hyper.run(lambda c: open_file(c, path, self.call.upload_name))
        table = file.choose(self.call.table or (checks.table_of(saved) if saved else None))
        checks.require_entitlements(file, table)
        place = await self._place(environment, saved)
        if file.is_facts_only and not place.id:
            raise InputError(
                f"{file.name} was built with --facts-only, and {place.project}/{place.name} is not "
                "there to take the entitlements from. Build it with --entitlement."
            )
        name, target = self._target(place, table, is_saved=saved is not None)
        first = _pinned(target, place, table)
        tables = {table: (name, first), **self._other_tables(file, place, table, first)}
        warnings = await checks.warnings_about(self.context, file, place, tables)
        requests = [
            self._request(file, each, *saved_as, warnings) for each, saved_as in tables.items()
        ]
        return PublishOperation(self.context, requests, file, place, target, self.pull)

    def _other_tables(
        self, file: PublishFile, place: LocatedSource, table: TableName, first: Target
    ) -> dict[TableName, tuple[str | None, Target]]:
        """The further tables that grant access, each with the target whose guards apply to it."""
        others: dict[TableName, tuple[str | None, Target]] = {}
        # A table with no target of its own goes by the guards of the first.
        unsaved = Target(
            environment=first.environment, datasource=first.datasource, guards=first.guards
        )
        for other in file.tables:
            saved = targets_of(self.context, place, _pinned(unsaved, place, other))
            name, target = next(iter(saved.items()), (None, unsaved))
            grants = place_of(other) in file.row_filter.entitlements or target.user_column
            if grants and other != table:
                # One download serves all tables, and a table beside the first may well be empty.
                guards = replace(target.guards, allow_empty=True)
                target = replace(target, read_back_mb=first.read_back_mb, guards=guards)
                others[other] = name, _pinned(target, place, other)
        return others

    def _request(
        self,
        file: PublishFile,
        table: TableName,
        name: str | None,
        target: Target,
        warnings: list[str],
    ) -> CheckedRequest:
        source = FileSource(file.data, file.name, ReadOptions(table=dotted(table)))
        return CheckedRequest(
            kind="publish",
            by=self.caller.name,
            name=name,
            target=target,
            overrides={"model_checked": True} if self.call.model_checked else {},
            read_baseline=self.call.read_baseline,
            publication=Publication(
                file.model.content.document if file.model else None, source, warnings
            ),
        )

    def _saved_target(self) -> Target | None:
        settings, name = self.context.config.settings, self.call.target
        if name and (name in settings.targets or ("targets", name) in settings.broken):
            return settings.target(name)
        return None

    def _only(self) -> str:
        names = list(self.context.config.settings.environments)
        if len(names) != 1:
            advice = f"Add --env, one of {', '.join(names)}" if names else "Run `tabops env add`"
            raise InputError(f"There is no saved target to say where to publish. {advice}.")
        return names[0]

    async def _place(self, environment: str, saved: Target | None) -> LocatedSource:
        call = self.call
        site, project, datasource = None, None, Path(call.upload_name).stem
        if saved:
            site, project, datasource = saved.site, saved.project, saved.datasource
            with suppress(NoSuchDataSourceError):
                located = await find(self.context, saved)
                site, project, datasource = located.site, located.project or None, located.name
                datasource = datasource if project else located.id
        return await find_place(
            self.context.gateway(environment),
            environment,
            site if call.site is None else call.site,
            call.project or project,
            call.datasource or datasource,
        )

    def _target(
        self, place: LocatedSource, table: TableName, *, is_saved: bool
    ) -> tuple[str, Target]:
        """The target whose guards apply: a saved one on this table, else the one to be saved."""
        call = self.call
        new = _pinned(Target(environment=place.environment, datasource=place.name), place, table)
        same = targets_of(self.context, place, new)
        where = f"{dotted(table)} of {place.project}/{place.name} in {place.environment}"
        if is_saved and call.target not in same:
            raise InputError(
                f"The target {call.target!r} is not {where}. Leave out the options that say "
                "where to publish, or give --target a new name."
            )
        if same:
            name = call.target or next(iter(same))
            if name not in same:
                raise InputError(f"{where} has a target already. Use --target {next(iter(same))}.")
            self._require_as_saved(name, same[name])
            return name, same[name]
        if not self.caller.holds("admin"):
            raise RefusedError(
                f"No target is saved for {where}, and saving one needs the admin role. Ask an "
                "admin to publish it the first time."
            )
        return self._new_name(place.name), replace(
            new, key=tuple(call.key), user_column=call.user_column
        )

    def _require_as_saved(self, name: str, saved: Target) -> None:
        """Holds go by the user column, so a publish never moves it."""
        key, user_column = tuple(self.call.key), self.call.user_column
        if key not in ((), saved.key) or user_column not in (None, saved.user_column):
            raise InputError(
                f"The target {name!r} has its own key and user column. Leave out --key and "
                "--user-column, or change them with `tabops target update`."
            )

    def _new_name(self, datasource: str) -> str:
        slug = re.sub(r"\W+", "-", datasource.lower()).strip("-")[:_LONGEST_TARGET_NAME]
        name, settings = self.call.target or slug or "entitlements", self.context.config.settings
        require_name(name)
        if name in settings.targets or ("targets", name) in settings.broken:
            raise InputError(f"Another table's target is named {name!r}. Give --target a new name.")
        return name


def _pinned(target: Target, place: LocatedSource, table: TableName) -> Target:
    """`target`, with nothing about its place left to be worked out."""
    schema, name = place_of(table)
    return replace(
        target,
        environment=place.environment,
        site=place.site,
        project=place.project,
        datasource=place.name,
        schema=schema,
        table=name,
    )
