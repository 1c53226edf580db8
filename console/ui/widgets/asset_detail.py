"""What a wide main screen says about the asset under the cursor."""

from collections.abc import Iterator

from console.client.contents import Contents, GetContents
from console.client.estate import Asset
from console.client.insight import ListFindings
from console.text import counted, some
from console.ui.kit.detail import Detail
from console.ui.kit.reader import Fact, Paragraph, facts
from console.ui.kit.text import ACCENT, BAD, MUTED, STRONG, block, joined, line, state
from console.ui.kit.times import clock
from console.ui.widgets.assets import RESTARTED

# A cursor that rests for less is only passing, and drawing its row would delay the next key.
_REST_SECONDS = 0.15
_MOST_NAMES = 8


class AssetDetail(Detail[Asset]):
    def __init__(self) -> None:
        super().__init__("Details", self._read_asset, lambda asset: asset.key, _REST_SECONDS)
        self.can_focus = False

    async def _read_asset(self, asset: Asset) -> list[Paragraph]:
        call = self.app.client.call
        findings = await call(ListFindings(keys=[asset.key])) if asset.findings else []
        contents = await call(GetContents(key=asset.key))
        return [
            line(asset.name, STRONG),
            *_facts(asset),
            *(line(f"! {each.message}", BAD) for each in findings if each.state == "open"),
            *(_outline(contents) if contents else ()),
        ]


def _facts(asset: Asset) -> list[Fact]:
    is_restarted = asset.deep_status == "UNKNOWN" and asset.last_result
    return facts(
        Fact("Kind", asset.kind),
        Fact("Place", " > ".join(filter(None, (asset.environment, asset.site, asset.project)))),
        Fact("Owner", asset.owner),
        Fact("Changed", clock.minute(asset.updated_at)),
        Fact("Views", asset.views is not None and f"{asset.views:,}"),
        Fact("Pulled", joined(state(asset.last_result), clock.minute(asset.last_pulled_at))),
        Fact("Status", is_restarted and line(RESTARTED, MUTED)),
        Fact("Error", asset.error and block(asset.error, "red")),
    )


def _outline(contents: Contents) -> Iterator[Paragraph]:
    sections = {
        "Row-level security": [str(rule) for rule in contents.security],
        "Reads": [each.name for each in contents.upstream],
        "Read by": [each.name for each in contents.downstream],
        "Tables": [
            f"{table} ({counted(len(names), 'column')})"
            for table, names in contents.used_columns().items()
        ],
        "Sheets": [sheet.name for sheet in contents.sheets],
    }
    for title, names in sections.items():
        if names:
            yield from (
                "",
                line(title, f"bold {ACCENT}"),
                line(some(names[:_MOST_NAMES], len(names))),
            )
