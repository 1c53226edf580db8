"""Names that hold markup, terminal codes and formulas stay text in every command."""

import re

from console.config.target import Target
from console.sandbox import Design
from tests.support.sandbox import environment_for, repository_for

# XML cannot carry ESC, so the asset's own name comes through the Repository.
IN_XML = "=[bold red]x[/oops]\x9b2J\u202e"
HOSTILE = f"{IN_XML}\x1b]0;title\x07"
OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def test_every_command_prints_them_as_text(tabops, sandbox, tmp_path):
    def design(formula):
        return Design(
            calculations={"Margin": f"{formula} // {IN_XML}"}, sheets={IN_XML: ["Margin"]}
        )

    estate = sandbox.estate
    book = estate.add("workbook", HOSTILE, design("[amount]"), project=HOSTILE.replace("/", ""))
    estate.add("workbook", f"{HOSTILE} broken", b"<workbook")
    source = sandbox.add_live_source(name=f"{HOSTILE} live", entitlements=[(HOSTILE, "NA")])
    repository = repository_for(sandbox, tmp_path)
    tabops.configure(
        "environments", "prod", environment_for(sandbox, tmp_path, repository=repository)
    )
    target = Target(environment="prod", datasource=source.id, table="Extract.Entitlement")
    tabops.configure("targets", "sales", target)
    tabops.start().pull("prod")
    old, new, rows = (tmp_path / name for name in ("old.twb", "new.twb", "rows.csv"))
    old.write_bytes(book.content.document())
    estate.edit(book, design("2 * [amount]"))
    new.write_bytes(book.content.document())
    rows.write_text(f'username,region\n"{HOSTILE}",EMEA\n', encoding="utf-8")
    tabops.pull("prod")

    for command in [
        ("assets",),
        ("assets", "--csv"),
        ("assets", "--json"),
        ("show", book.id),
        ("search", "Margin"),
        ("columns",),
        ("changes",),
        ("unused",),
        ("inspect", new),
        ("diff", old, new),
        ("push", "sales", "--from", rows, "--force", "--yes", "--reason", HOSTILE),
        ("revoke", HOSTILE, "--yes"),
        ("pushes",),
        ("pushes", "--csv"),
        ("env", "test", HOSTILE),
    ]:
        done = tabops.run(*command, exit_code=None)
        printed = done.stdout + done.stderr
        assert "[bold red]x[" in printed, command
        assert not OBEYED.search(printed), command
        assert "--csv" not in command or not re.search(r'(^|,)"?=', printed, re.MULTILINE)
    assert not OBEYED.search((tabops.home.logs / "engine.log").read_text(encoding="utf-8"))
