"""Turns a flat list of projects into a tree."""

from collections.abc import Mapping

from console.store.projects import StoredProject
from console.tableau.records import Project


def arrange(projects: Mapping[str, Project]) -> dict[str, StoredProject]:
    """A project whose parent cannot be seen is a top one.

    So is one member of a cycle, which a listing shows if projects move between its pages.
    """
    placed: dict[str, StoredProject] = {}
    for start in sorted(projects):
        chain: dict[str, Project] = {}
        at: str | None = start
        while at is not None and at in projects and at not in placed and at not in chain:
            chain[at] = projects[at]
            at = chain[at].parent_id
        for project in reversed(chain.values()):
            parent = placed.get(project.parent_id or "")
            placed[project.id] = StoredProject(
                project.name,
                project.parent_id,
                project.parent_id if parent else None,
                f"{parent.path}/{project.name}" if parent else project.name,
            )
    return placed
