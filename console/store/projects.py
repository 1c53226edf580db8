"""Projects, the tree that they form, and the counts that triggers keep on them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from console.client.estate import NO_PROJECT, Counts, TreeNode
from console.names import ProjectPlace, resolve
from console.store.database import Connection
from console.store.sql import EACH, array, rows

_SUMS = "total(assets), total(queued), total(failed), total(findings)"
# A project without a name is shown only while it holds something.
_IS_SHOWN = "(projects.name IS NOT NULL OR projects.assets > 0)"


class Member(NamedTuple):
    site_key: int
    id: str
    assets: int


async def of_site(db: Connection, site_key: int) -> dict[str, ProjectPlace]:
    found = await rows(
        db,
        """SELECT id, name, parent_id, under, path FROM projects
        WHERE site_key = ? AND name IS NOT NULL""",
        site_key,
    )
    return {row[0]: ProjectPlace(*row[1:]) for row in found}


async def save(db: Connection, site_key: int, projects: Mapping[str, ProjectPlace]) -> None:
    await db.executemany(
        """INSERT INTO projects (site_key, id, name, parent_id, under, path)
        VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET
            name = excluded.name, parent_id = excluded.parent_id, under = excluded.under,
            path = excluded.path""",
        [(site_key, project_id, *project) for project_id, project in projects.items()],
    )
    await db.executemany(
        """UPDATE assets SET project = ?1, folded_project = ?2
        WHERE site_key = ?3 AND project_id = ?4 AND project <> ?1""",
        [(p.path, p.path.casefold(), site_key, project_id) for project_id, p in projects.items()],
    )


async def remove(db: Connection, site_key: int, ids: Iterable[str]) -> None:
    """The rows stay, as they carry the counts of any assets that still name them."""
    await db.execute(
        f"""UPDATE projects SET name = NULL, parent_id = NULL, under = NULL, path = ''
        WHERE site_key = ? AND id IN {EACH}""",
        (site_key, array(ids)),
    )


async def counts(db: Connection, environment: str | None = None) -> Counts:
    (sums,) = await rows(
        db,
        f"""SELECT {_SUMS} FROM sites JOIN projects ON site_key = sites.key
        WHERE ?1 IS NULL OR environment = ?1""",
        environment,
    )
    return _counts(sums)


async def within(db: Connection, site_keys: list[int], project: str) -> list[Member]:
    """The projects with this LUID or path, and all below them."""
    if project == NO_PROJECT:
        project = ""
    # The console asks by LUID many times a second, so SQLite tries the exact spelling first.
    roots = await rows(
        db,
        f"""SELECT site_key, id FROM projects
        WHERE site_key IN {EACH} AND (id = ?2 OR (path = ?2 AND name IS NOT NULL))""",
        *(array(site_keys), project),
    )
    if not roots:
        named = await rows(
            db,
            f"SELECT site_key, id, path FROM projects WHERE site_key IN {EACH} AND name NOT NULL",
            array(site_keys),
        )
        roots = [row[:2] for row in resolve(project, named, lambda row: row[1:])]
    found = await rows(
        db,
        """WITH RECURSIVE below (site_key, id) AS (
            SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)
            UNION
            SELECT projects.site_key, projects.id FROM below
            CROSS JOIN projects INDEXED BY projects_by_parent
                ON projects.site_key = below.site_key AND under = below.id
        ) SELECT site_key, id, assets FROM below CROSS JOIN projects USING (site_key, id)""",
        array(roots),
    )
    return [Member(*row) for row in found]


async def site_nodes(db: Connection, environment: str) -> list[TreeNode]:
    found = await rows(
        db,
        f"""SELECT content_url, sites.name, total({_IS_SHOWN}), {_SUMS}
        FROM sites LEFT JOIN projects ON site_key = sites.key
        WHERE environment = ? AND NOT is_retired GROUP BY sites.key""",
        environment,
    )
    nodes = [
        TreeNode(
            environment=environment,
            site=site,
            project=None,
            name=name,
            counts=_counts(sums),
            has_children=shown > 0,
        )
        for site, name, shown, *sums in found
    ]
    return sorted(nodes, key=lambda node: (node.name.casefold(), node.site))


async def project_nodes(
    db: Connection, environment: str, site: str, parent: str | None
) -> list[TreeNode]:
    found = await rows(
        db,
        f"""WITH RECURSIVE below (root, name, site_key, id, assets, queued, failed, findings) AS (
            SELECT projects.id, projects.name, site_key, projects.id,
                assets, queued, failed, findings
            FROM sites CROSS JOIN projects INDEXED BY projects_by_parent ON site_key = sites.key
            WHERE environment = ? AND content_url = ? AND NOT is_retired AND under IS ?
                AND {_IS_SHOWN}
            UNION ALL
            SELECT root, below.name, p.site_key, p.id, p.assets, p.queued, p.failed, p.findings
            FROM below CROSS JOIN projects AS p INDEXED BY projects_by_parent
                ON p.site_key = below.site_key AND under = below.id
        ) SELECT root, name, count(*), {_SUMS} FROM below GROUP BY root""",
        *(environment, site, parent),
    )
    in_order = sorted(found, key=lambda row: (row[1] is None, (row[1] or "").casefold(), row[0]))
    return [
        TreeNode(
            environment=environment,
            site=site,
            project=project_id or NO_PROJECT,
            name=name or ("(hidden project)" if project_id else NO_PROJECT),
            counts=_counts(sums),
            has_children=size > 1,
        )
        for project_id, name, size, *sums in in_order
    ]


def _counts(sums: Iterable[float]) -> Counts:
    assets, queued, failed, findings = map(int, sums)
    return Counts(assets=assets, queued=queued, failed=failed, findings=findings)
