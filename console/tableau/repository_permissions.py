"""A site's permission rules from the Repository, equal to what REST gives. Blocks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from console.kinds import CORE_KINDS, KINDS
from console.tableau.capabilities import CAPABILITIES, LEADER, rest_name
from console.tableau.errors import RepositoryError
from console.tableau.permissions import (
    LOCKED,
    LOCKED_ALONE,
    UNLOCKED,
    AssetRules,
    Grant,
    GroupSet,
    ProjectRules,
    Rules,
    ViewRules,
    as_rules,
    controlling_project,
)
from console.tableau.repository import LIVE_PROJECT, Database, live_rows

# Of the column `permission`.
_ALLOWS = {1: True, 2: False, 3: True, 4: False}
_GRANTEES = {
    "User": ("user", "users"),
    "Group": ("group", "groups"),
    "GroupAND": ("groupSet", "groupsets"),
}
_USE_REST = "REST is asked instead."


class SiteRules(NamedTuple):
    projects: dict[str, ProjectRules]
    assets: dict[str, AssetRules]
    group_sets: dict[str, GroupSet]


def site_rules(database: Database, site: int) -> SiteRules:
    reader = _SiteReader(database, site)
    projects = reader.projects()
    locks = {each: controlling_project(projects, each) for each in projects}
    unlocked = {each for each, lock in locks.items() if lock is None}
    assets = {luid: asset for kind in CORE_KINDS for luid, asset in reader.assets(kind, unlocked)}
    return SiteRules(projects, assets, reader.group_sets())


class _SiteReader:
    def __init__(self, database: Database, site: int) -> None:
        self._database = database
        self._site = site
        self._live = live_rows(database)
        self._luids: dict[str, dict[int, str]] = {}
        rows = database.execute("SELECT id, name, display_name FROM capabilities").fetchall()
        self._capabilities = {
            n: rest_name(name) or rest_name(shown) or name for n, name, shown in rows
        }
        needed = {LEADER, *(name for names in CAPABILITIES.values() for name in names)}
        # One that goes by another name here would seem to be granted to nobody.
        if missing := needed - set(self._capabilities.values()):
            raise RepositoryError(f"The Repository has no capability {min(missing)}.", _USE_REST)

    def projects(self) -> dict[str, ProjectRules]:
        rows = self._database.execute(
            f"""SELECT p.id, p.luid::text, p.name, parent.luid::text, u.luid::text,
                   p.controlled_permissions_enabled, p.nested_projects_permissions_included
            FROM projects p LEFT JOIN projects parent ON parent.id = p.parent_project_id
            LEFT JOIN users u ON u.id = p.owner_id WHERE p.site_id = %s AND {LIVE_PROJECT}""",
            [self._site],
        ).fetchall()
        own = self._own_rules("project", [row[0] for row in rows])
        found, numbers = {}, {}
        for number, luid, name, parent, owner, is_locked, binds_nested in rows:
            lock = (LOCKED_ALONE if binds_nested is False else LOCKED) if is_locked else UNLOCKED
            found[luid], numbers[luid] = (
                ProjectRules(name, parent, owner, lock, own[number]),
                number,
            )
        locks = {luid: numbers[luid] for luid in found if controlling_project(found, luid) == luid}
        defaults = {
            kind: self._rules(
                "permissions_templates",
                "container_id",
                f"container_type = 'Project' AND template_type = '{kind.title()}'",
                locks.values(),
            )
            for kind in CORE_KINDS
        }
        for luid, number in locks.items():
            found[luid] = replace(
                found[luid], defaults={k: defaults[k][number] for k in CORE_KINDS}
            )
        return found

    def assets(self, kind: str, unlocked: set[str]) -> Iterator[tuple[str, AssetRules]]:
        table = KINDS[kind].repository_table
        rows = self._database.execute(
            f"""SELECT a.id, a.luid::text, a.name, p.luid::text, u.luid::text,
                   {"a.display_tabs IS NOT TRUE" if kind == "workbook" else "false"}
            FROM {table} a
            LEFT JOIN projects_contents c
                   ON c.content_id = a.id AND c.site_id = a.site_id AND c.content_type = '{kind}'
            LEFT JOIN projects p ON p.id = c.project_id AND {LIVE_PROJECT}
            LEFT JOIN users u ON u.id = a.owner_id
            WHERE a.site_id = %s AND {self._live[table]}""",
            [self._site],
        ).fetchall()
        hides_tabs = {row[0]: row[-1] for row in rows if row[3] in unlocked}
        own = self._own_rules(kind, hides_tabs)
        views = self._views([number for number, is_hidden in hides_tabs.items() if is_hidden])
        for number, luid, name, project_id, owner_id, is_hidden in rows:
            rules = own[number] if number in hides_tabs else None
            inside = tuple(views.get(number, ()))
            yield luid, AssetRules(kind, name, project_id, owner_id, is_hidden, rules, inside)

    def group_sets(self) -> dict[str, GroupSet]:
        """None are asked for unless a rule has named one, as older servers lack the tables."""
        if "groupsets" not in self._luids:
            return {}
        rows = self._database.execute(
            """SELECT s.luid::text, s.name, array_remove(array_agg(g.luid::text), NULL)
            FROM groupsets s LEFT JOIN groupset_groups m ON m.groupset_id = s.id
            LEFT JOIN groups g ON g.id = m.group_id WHERE s.site_id = %s GROUP BY 1, 2""",
            [self._site],
        )
        return {luid: GroupSet(name, tuple(sorted(groups))) for luid, name, groups in rows}

    def _views(self, workbooks: list[int]) -> dict[int, list[ViewRules]]:
        if not workbooks:
            return {}
        rows = self._database.execute(
            """SELECT id, workbook_id, luid::text, name FROM views
            WHERE workbook_id IN (SELECT unnest(%s::bigint[]))
              AND coalesce(state, 'active') = 'active'""",
            [workbooks],
        ).fetchall()
        own, found = self._own_rules("view", [row[0] for row in rows]), defaultdict(list)
        for number, workbook, luid, name in rows:
            found[workbook].append(ViewRules(luid, name, own[number]))
        return found

    def _own_rules(self, kind: str, numbers: Iterable[int]) -> defaultdict[int, Rules]:
        test = f"authorizable_type = '{kind.title()}'"
        return self._rules("next_gen_permissions", "authorizable_id", test, numbers)

    def _rules(
        self, table: str, item: str, test: str, numbers: Iterable[int]
    ) -> defaultdict[int, Rules]:
        """By the item's row id. Many items have equal rules, which are read once."""
        rows = self._database.execute(
            f"""SELECT grants, array_agg(item) FROM (
                SELECT {item} AS item, string_agg(
                    concat_ws(' ', grantee_type, grantee_id, capability_id, permission), ','
                    ORDER BY grantee_id, capability_id
                ) AS grants
                FROM {table} WHERE {test} AND {item} IN (SELECT unnest(%s::bigint[])) GROUP BY 1
            ) AS items GROUP BY grants""",
            [list(numbers)],
        ).fetchall()
        found: defaultdict[int, Rules] = defaultdict(tuple)
        for grants, items in rows:
            found.update(dict.fromkeys(items, as_rules(self._grants(grants))))
        return found

    def _grants(self, text: str) -> Iterator[Grant]:
        for grant in text.split(","):
            try:
                grantee_type, number, capability, code = grant.split()
                kind, table = _GRANTEES[grantee_type]
                name, allows = self._capabilities[int(capability)], _ALLOWS[int(code)]
            except (KeyError, ValueError):
                problem = f"The Repository holds a rule of an unknown form ({grant})."
                raise RepositoryError(problem, _USE_REST) from None
            if luid := self._luids_of(table).get(int(number)):
                yield Grant(kind, luid, name, allows)

    def _luids_of(self, table: str) -> dict[int, str]:
        if table not in self._luids:
            sql = f"SELECT id, luid::text FROM {table} WHERE site_id = %s"
            self._luids[table] = dict(self._database.execute(sql, [self._site]))
        return self._luids[table]
