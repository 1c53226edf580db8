"""Writes the tables of docs/keys.md from the console's own: `python -m tests.ui.key_reference`."""

import importlib
import pkgutil
import re

import console.ui
from console.ui.widgets.assets import AssetTable
from tests.support.needs import ROOT

PAGE = ROOT / "docs" / "keys.md"
MARKER = "<!-- The rest is written by `python -m tests.ui.key_reference`. -->"

# In the order of the page. Any other class follows under its own title.
_SECTIONS = {
    "Anywhere": ("ConsoleApp", "BaseScreen"),
    "Every table": ("Grid", "Table"),
    "Main screen": ("MainScreen",),
    "Environment tree": ("EstateTree",),
    "Status table": ("AssetTable",),
    "Log": ("LogPane",),
    "Pulls: on the main screen, in Pull metrics and in the Connection manager": ("PullPage",),
    "Failures": ("CauseTable",),
    "Pull metrics": ("MetricsScreen",),
    "Connection manager": ("ConnectionsScreen", "ConnectionForm"),
    "Impact": ("Question",),
    "Changes": ("Feed",),
    "Tables of assets in Impact and Changes": ("PlacedTable",),
    "Push screen": ("PushScreen",),
    "Push: what to push": ("SourceForm", "PathField"),
    "Push: preview": ("PreviewScreen", "UserTable"),
    "Push: progress and result": ("RunScreen",),
    "Push: revoke": ("RevokeForm", "RevokeScreen"),
    "Push: holds": ("HoldsScreen",),
    "Push: roll back": ("VersionsScreen",),
    "Push: new or changed target": ("CandidatesScreen", "TargetForm"),
    "Audit trail": ("AuditScreen",),
    "Audit trail: what a user could see": ("AccessScreen",),
    "Text and tabs": ("Reader", "Tabs"),
    "Forms": ("FormField", "Choice", "Toggle"),
    "Dialogs, help and the palette": (
        *("Dialog", "Confirm", "ConfirmByName", "Prompt", "ReasonPrompt", "Notice"),
        *("HelpScreen", "Palette", "Commands"),
    ),
}


def classes_with_keys():
    found = {}
    for module in pkgutil.walk_packages(console.ui.__path__, "console.ui."):
        for kind in vars(importlib.import_module(module.name)).values():
            if isinstance(kind, type) and kind.__module__ == module.name and "KEYS" in vars(kind):
                assert found.setdefault(kind.__name__, kind) is kind, f"two {kind.__name__}"
    return found


def sections():
    kinds = classes_with_keys()
    titled = {
        title: [kinds.pop(name) for name in names if name in kinds]
        for title, names in _SECTIONS.items()
    }
    for name, kind in kinds.items():
        words = re.sub(r"(?<!^)(?=[A-Z])", " ", name).capitalize()
        title = getattr(kind, "TITLE", None) or getattr(kind, "topic", words)
        titled.setdefault(title, []).append(kind)
    return {title: [key for k in kinds for key in k.KEYS] for title, kinds in titled.items()}


def table(titles, rows):
    return [f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows)]


def key_table(keys):
    width = 3 if any(key.role != "viewer" for key in keys) else 2
    rows = (
        (
            " ".join(f"`{name}`" for name in key.names) or "palette",
            key.help,
            key.role.replace("viewer", ""),
        )[:width]
        for key in keys
    )
    return table(("Key", "Does", "Role")[:width], dict.fromkeys(rows))


def page():
    lines = [PAGE.read_text().partition(MARKER)[0] + MARKER]
    words = [(f"`{example}`", meaning) for example, meaning in AssetTable.FILTER_WORDS]
    lines += ["", *table(("In the status table", "Matches"), words)]
    for title, keys in sections().items():
        if keys:
            lines += ["", f"## {title}", "", *key_table(keys)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
