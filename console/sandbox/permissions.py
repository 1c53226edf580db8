"""Setting permission rules and locks, and deciding by them."""

from collections.abc import Iterable
from typing import Any, cast

from console.errors import InputError
from console.sandbox.capabilities import CAPABILITIES, FURTHER, INHERITED_LEADER, LEADER, can_hold
from console.sandbox.estate import Estate
from console.sandbox.faults import Faults
from console.sandbox.model import Asset, Grantee, Kind, Lock, Mode, Project, Rules, Site, User


def _with(rules: Rules, grantee: Grantee, names: Iterable[str], mode: Mode | None) -> Rules:
    held = {**rules.get(grantee, {}), **dict.fromkeys(names, mode)}
    changed = {**rules, grantee: {name: each for name, each in held.items() if each}}
    return {each: modes for each, modes in changed.items() if modes}


def project_rules(project: Project) -> Rules:
    """Its own rules, with the leaders of its ancestors."""
    rules = project.rules
    for ancestor in project.from_top[:-1]:
        for grantee, modes in ancestor.rules.items():
            if modes.get(LEADER) == "Allow":
                rules = _with(rules, grantee, [INHERITED_LEADER], "Allow")
    return rules


class Permissions:
    """An item is an asset, a project, the id of either, or a project's path. Capabilities are
    REST names with spaces between them, or "*" for all of the item's kind."""

    def __init__(self, estate: Estate, faults: Faults) -> None:
        self._estate = estate
        self._faults = faults

    def allow(self, item: Asset | Project | str, capabilities: str, **rule: Any) -> None:
        self.set(item, capabilities, "Allow", **rule)

    def deny(self, item: Asset | Project | str, capabilities: str, **rule: Any) -> None:
        self.set(item, capabilities, "Deny", **rule)

    def clear(self, item: Asset | Project | str, capabilities: str, **rule: Any) -> None:
        self.set(item, capabilities, None, **rule)

    def set(
        self,
        item: Asset | Project | str,
        capabilities: str,
        mode: Mode | None,
        *,
        user: str | None = None,
        group: str | None = None,
        group_set: str | None = None,
        default_for: Kind | None = None,
        view: str | None = None,
        site: str | None = None,
    ) -> None:
        estate = self._estate
        with estate.batch():
            if isinstance(item, str):
                item = estate.all_assets.get(item) or estate.project(item, site)
            kind = "view" if view else item.kind if isinstance(item, Asset) else default_for
            usual, further = CAPABILITIES[kind or "project"], FURTHER[kind or "project"]
            names = usual if capabilities == "*" else capabilities.split()
            if unknown := [name for name in names if name not in usual + further]:
                choices = ", ".join(usual + further)
                raise InputError(f"{unknown[0]} is no capability here. Choose from: {choices}.")
            grantee = self._grantee(item.site, user, group, group_set)
            self.change(item, default_for or view, grantee, names, mode)

    def _grantee(
        self, site: Site, user: str | None, group: str | None, group_set: str | None
    ) -> Grantee:
        if [user, group, group_set].count(None) != 2:
            raise InputError("Name a user, a group or a group_set: exactly one.")
        if user is not None:
            return self._estate.user(user, site.content_url)
        if group is not None:
            return self._estate.group(group, site.content_url)
        if (found := self._estate.group_sets.get((site, group_set or ""))) is None:
            raise InputError(f"There is no group set {group_set!r}. Call add_group_set first.")
        return found

    def change(
        self,
        item: Asset | Project,
        part: str | None,
        grantee: Grantee,
        names: Iterable[str],
        mode: Mode | None,
    ) -> None:
        """`part` is a workbook's view, or the kind that a project's defaults are for."""
        estate = self._estate
        if isinstance(item, Asset):
            with estate.changing(item, moves_updated_at=self._faults.permissions_move_updated_at):
                if part is None:
                    item.own_rules = _with(item.own_rules, grantee, names, mode)
                elif item.view_rules is None or part not in item.views:
                    raise InputError(f"Hide the tabs first, and name one of {item.views}.")
                else:
                    item.view_rules[part] = _with(item.rules(part), grantee, names, mode)
            return
        with estate.batch():
            if part is None:
                item.rules = _with(item.rules, grantee, names, mode)
            else:
                kind = cast(Kind, part)
                item.defaults[kind] = _with(item.defaults.get(kind, {}), grantee, names, mode)
            projects, assets = estate.within(item)
            estate.changed(*projects, *(assets if part and item.controller else ()))

    def lock(
        self, project: Project | str, lock: Lock = "LockedToProject", *, site: str | None = None
    ) -> None:
        found = self._estate.project(project, site)
        with self._estate.relocking(found):
            found.lock = lock

    def show_tabs(self, workbook: Asset | str, shown: bool = True) -> None:
        """Hiding them gives each view a copy of the workbook's rules. Showing them wipes those."""
        with self._estate.changing(workbook) as found:
            if shown:
                found.view_rules = None
            elif found.view_rules is None:
                found.view_rules = dict.fromkeys(found.views, found.rules())

    def leads(self, user: User, project: Project | None) -> bool:
        """Whether the user is an administrator, or owns or leads the project or an ancestor."""
        return user.is_admin or any(
            each.owner is user or self._granted(user, each.rules, LEADER)
            for each in (project.from_top if project else ())
        )

    def allows(
        self, user: User, item: Asset | Project, capability: str, view: str | None = None
    ) -> bool:
        if not can_hold(user.role, capability):
            return False
        if isinstance(item, Project):
            return self.leads(user, item) or self._granted(user, item.rules, capability)
        if self.leads(user, item.project):
            return True
        if capability == "ChangePermissions" and item.controller:
            return False
        return item.owner is user or self._granted(user, item.rules(view), capability)

    def _granted(self, user: User, rules: Rules, capability: str) -> bool:
        if own := rules.get(user, {}).get(capability):
            return own == "Allow"
        sets = (
            each
            for each in self._estate.group_sets.values()
            if each.groups and all(group in user.groups for group in each.groups)
        )
        by_groups = {rules[group].get(capability) for group in user.groups if group in rules}
        by_sets = {rules[each].get(capability) for each in sets if each in rules}
        modes = by_groups - {None}
        if not modes or self._faults.set_deny_wins:
            modes |= by_sets - {None}
        return modes == {"Allow"}
