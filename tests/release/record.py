"""Makes the fixtures of a release, in a folder named after its version.

Run it once, at the commit that is released, and as a Unix user whose name may be published:

    .venv/bin/python -m tests.release.record

Never record a release again with later code: its folder is the proof of what that release did.
"""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from tests.release import surface
from tests.release.homes import ANY, opened
from tests.release.server import (
    JOINED,
    MOVED,
    STAFF,
    TOKEN_VARIABLE,
    edit_content,
    edit_content_again,
    id_of,
    served,
    server_with,
)
from tests.support.engine import COMMAND, tabops_in, wait_until
from tests.support.sandbox import signed_in

TABLES = (
    *("sales", "spare", "uploading", "submitted", "landed", "lost", "running"),
    *("revoking", "undoing", "publishing"),
)

CONFIG = """\
[engine]
history_days = 36500
parse_workers = 1

[roles]
pusher = ["@tableau-admins"]

[environments.prod]
url = "{url}"
token_name = "tabops"
token_env = "{variable}"
pull_period = "36500d"
timeout = "10m"
production = true

[environments.test]
url = "{url}"
sites = ["hr"]
token_name = "tabops"
token_env = "{variable}"
pull_period = "36500d"
read_only = true
"""
TARGET = """
[targets.{name}]
environment = "prod"
datasource = "{name}"
table = "Extract.Entitlement"
keep_versions = 3
job_timeout = "{timeout}"
"""

# These only read the home, and their whole answers are kept.
QUESTIONS = [
    *(
        f"{command} --json"
        for command in (
            *("status", "env list", "history", "assets", "assets --deleted", "assets --causes"),
            "assets prod --project Finance --filter owner:ana --sort updated",
            *("show Revenue", "show Orders", "show Broken", "show Nothing"),
            *("uses orders.amount", "search margin", "unused", "columns"),
            *("changes", "findings --all", "inspect old.twb", "diff old.twb new.twb"),
            *("target list", "release --list --all", "rollback sales --list"),
            *("pushes", "pushes --show 1", "pushes --user user0 --at 2100-01-01"),
        )
    ),
    "target show sales",
    *(
        f"/v1/{route} {json.dumps(body)}"
        for route, body in (
            ("get-environment", {"name": "prod"}),
            ("list-tree", {"environment": "prod"}),
            ("list-tree", {"environment": "prod", "site": ""}),
            ("list-tree", {"environment": "test", "site": "hr"}),
            *(("list-asset-keys", {"sort": by}) for by in ("status", "kind", "project", "owner")),
            ("list-asset-keys", {"filter": {"failed": True}}),
            ("get-asset", {"key": 1}),
            ("find-assets", {"name": "Finance/Reports/Santé"}),
            ("list-changes", {"revision": 1}),
            ("list-findings", {}),
            ("list-holds", {}),
            ("list-user-changes", {"push": 2}),
            ("list-row-changes", {"push": 3}),
            ("get-target", {"name": "nothing"}),
        )
    ),
]
# These need the server or change something, so only their exit codes and JSON keys are kept.
ACTIONS = [
    "target candidates --json",
    "push spare --from joined.csv --dry-run --json",
    "push spare --from few.csv --yes --json",
    "push spare --from joined.csv --yes --json",
    "revoke user5 spare --yes --json",
    "release user5 --json",
    "publish model.tdsx --target spare --yes --json",
    "backup . --json",
    "env test test --json",
    "pull prod --wait --json",
    "reprocess --failed --env prod --wait --json",
]
# Two runs can agree on these by chance.
UNSTEADY_KEYS = {"stage", "next_pull_at", "pid"}


def write_files(sandbox, folder):
    folder.mkdir()
    tables = {"joined": JOINED, "moved": MOVED, "few": STAFF[:2], "one": [("joiner", "NA")]}
    for name, rows in tables.items():
        lines = (f"{user},{region}\n" for user, region in [("username", "region"), *rows])
        (folder / f"{name}.csv").write_text("".join(lines))
    revisions = sandbox.estate.asset(id_of("Santé")).revisions
    for name, revision in zip(("old.twb", "new.twb"), revisions, strict=True):
        (folder / name).write_bytes(revision.content.document())
    model = sandbox.add_live_source("model", fact_rows=4, entitlements=JOINED)
    signed_in(sandbox).datasources.download(model.id, str(folder / "model"))
    sandbox.estate.delete(model)


def pull_estate(tabops, sandbox):
    for name in ("prod", "test"):
        tabops.run("pull", name, "--wait")
    edit_content(sandbox.estate)
    tabops.run("pull", "prod", "--wait")
    (moved,) = (each for each in tabops.json("findings") if each["name"] == "Commissions")
    tabops.run("findings", "--acknowledge", moved["number"])
    tabops.run("reprocess", id_of("Revenue"), "--wait")
    tabops.run("pause", "test")
    edit_content_again(sandbox.estate)
    tabops.run("pull", "prod", "--wait")
    tabops.run("pull", "test")
    wait_until(lambda: tabops.json("env", "list")[1]["counts"]["queued"], "a queued asset")


def push_to_the_end(tabops, sandbox):
    for command, exit_code in (
        ("push sales --from joined.csv --yes --reason 'a new colleague'", 0),
        ("push sales --from few.csv --yes", 3),
        ("push sales --from moved.csv --yes", 0),
        ("push sales --from moved.csv --yes", 0),
        ("rollback sales --yes", 0),
        ("revoke user1 --yes --reason 'on leave' sales", 0),
        ("release user1 --reason 'back'", 0),
        ("publish model.tdsx --target sales --yes", 0),
        ("revoke user0 sales --yes --reason 'left on Friday'", 0),
        ("push undoing --from joined.csv --yes", 0),
    ):
        tabops.run(*shlex.split(command), exit_code=exit_code)
    sandbox.faults.job_outcome = "fail"
    tabops.run("push", "spare", "--from", "moved.csv", "--yes", exit_code=1)
    sandbox.faults.reset()
    tabops.run("pull", "prod", "--wait")


def leave_pushes_open(tabops, sandbox):
    """Returns the waiting commands. An append shows a second sending, which a replace hides."""
    append, commands = "--from one.csv --mode append", []

    def hold(command, operation, after=False, skip=0):
        gate = sandbox.faults.gate(operation, after=after, times=1, skip=skip)
        arguments = [*COMMAND, *shlex.split(command), "--yes"]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        commands.append(subprocess.Popen(arguments, env=tabops.variables, **quiet))
        gate.wait()

    hold(f"push uploading {append}", "upload_append")
    hold(f"push submitted {append}", "update")
    hold(f"push lost {append}", "update")
    sandbox.faults.inject("update", "drop_after")
    hold(f"push landed {append}", "update")
    hold(f"push running {append}", "job")
    hold("revoke user2 revoking", "update")
    hold("rollback undoing", "update")
    hold("publish model.tdsx --target publishing", "publish", after=True)
    wait_until(lambda: all(job.completed_at for job in sandbox.jobs.values()), "the jobs")
    return commands


def make_home(release, folder):
    with server_with(dict.fromkeys(TABLES, STAFF)) as sandbox, tabops_in(folder) as tabops:
        os.environ[TOKEN_VARIABLE] = sandbox.token_secret
        targets = (TARGET.format(name=n, timeout="1s" if n == "lost" else "30m") for n in TABLES)
        config = CONFIG.format(url=sandbox.url, variable=TOKEN_VARIABLE)
        tabops.home.config_file.write_text(config + "".join(targets))
        pull_estate(tabops.start(), sandbox)
        write_files(sandbox, release / "files")
        with chdir(release / "files"):
            push_to_the_end(tabops, sandbox)
            commands = leave_pushes_open(tabops, sandbox)
        tabops.run("backup", release / "backup.tar.gz")
        tabops.kill()
        for command in commands:
            command.wait()
        tables = {name: served(sandbox, name) for name in TABLES}
        write_json(release / "server.json", {"url": sandbox.url, "tables": tables})
    # The tests change the address in the store's bytes, which a write-ahead log's checksums forbid.
    with closing(sqlite3.connect(tabops.home.store)) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with tarfile.open(release / "home.tar.gz", "w:gz") as archive:
        for path in sorted(folder.iterdir()):
            # The logs and the lock name this machine's paths and processes.
            if path not in (tabops.home.logs, tabops.home.lock, tabops.home.socket):
                archive.add(path, path.name)


def answers_of(release, archive, folder):
    with opened(release, archive, folder) as home:
        answers = {question: home.ask(question) for question in QUESTIONS}
        answers["status --json"]["json"]["version"] = ANY
        for answer in answers.values():
            if answer.get("status", 200) != 200:
                answer["json"]["error"] = ANY
        home.settle()
        return answers, {action: home.act(action) for action in ACTIONS}


def common(one, other):
    """What two runs agree on."""
    if isinstance(one, dict):
        return {key: ANY if key in UNSTEADY_KEYS else common(one[key], other[key]) for key in one}
    if isinstance(one, list):
        return [common(*pair) for pair in zip(one, other, strict=True)]
    return one if one == other else ANY


def write_json(path, entries):
    lines = (
        f"{json.dumps(key, ensure_ascii=False)}: {json.dumps(value, ensure_ascii=False)}"
        for key, value in entries.items()
    )
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main():
    version = subprocess.check_output([*COMMAND, "--version"], text=True).split()[-1]
    release = Path(__file__).resolve().parent / version
    if release.exists():
        sys.exit(f"Release {version} is recorded already.")
    release.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        make_home(release, Path(scratch, "made"))
        home = answers_of(release, "home.tar.gz", Path(scratch, "home"))
        backup = answers_of(release, "backup.tar.gz", Path(scratch, "backup"))
    for name, one, other in zip(("answers.json", "actions.json"), home, backup, strict=True):
        write_json(release / name, common(one, other))
    (release / "surface.txt").write_text(surface.as_text(surface.surface()))


if __name__ == "__main__":
    main()
