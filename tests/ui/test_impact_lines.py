"""The lines of Impact's tree, and small plots, without a console."""

import random

from console.client.insight import Chain, Coverage, Dependent, Impact, TargetUse
from console.ui.kit.plot import Point, Series, plot
from console.ui.widgets.branches import from_the_column, inside
from console.ui.widgets.outline import Outline


def asset(key, **fields):
    place = dict.fromkeys(("id", "name", "environment", "site", "project", "owner", "url"), "x")
    state = {"certainty": "uses", "last_result": "SUCCESS", "queued": False, "branches": [True]}
    return Dependent(key=key, kind="workbook", **place | state | fields)


def chain(*path, certainty="uses", **fields):
    return Chain(certainty=certainty, path=list(path), **fields)


def page(assets, targets, first, limit):
    return Impact(
        total=len(assets),
        dependents=assets[first : first + limit],
        targets=[TargetUse(name=f"t{n}", environment="x", chain=chain()) for n in range(targets)],
        tables=[],
        suggestions=[],
        coverage=Coverage(assets=0, failed=0, queued=0, unresolved=0),
    )


def test_a_page_from_any_line_agrees_with_the_whole_tree():
    luck = random.Random(16)
    for _ in range(40):
        assets, targets = [asset(n) for n in range(1, luck.randint(2, 30))], luck.randint(0, 3)
        outline = Outline()
        for place in luck.sample(range(len(assets)), luck.randint(0, min(len(assets), 5))):
            outline.open(place + 1, place)
            sheets = [f"S{n}" for n in range(luck.randint(0, 12))]
            outline.opened[place + 1].chains = [chain("t.c", s, sheet=s) for s in sheets]
        whole = outline.window(page(assets, targets, 0, 100), 0)
        assert whole.total == len(whole.rows) == len({row.id for row in whole.rows})
        for line in range(whole.total):
            first = outline.asset_at(line)
            part = outline.window(page(assets, targets, first, 4), first)
            wanted = range(line, min(line + 3, whole.total))
            assert [part.at(n) for n in wanted] == [whole.at(n) for n in wanted]
            assert part.total == whole.total


def test_chains_that_start_alike_share_their_lines():
    lead = ("sales.orders.price", "price", "published source Orders")
    chains = [
        chain(*lead, "Net", "Rate", "Map", sheet="Map", way="shelf", dashboards=["Board"], above=3),
        chain(*lead, "Net", "Rate", "Trend", sheet="Trend", certainty="may use", above=3),
        chain(*lead, "Unused", above=3),
    ]
    lines = inside(asset(1, branches=[False], below=2), chains, names_table=False)
    assert [each.in_full().plain for each in lines] == [
        "  ├─ Net > Rate",
        "  │ ├─ sheet Map (shelf)",
        "  │ │ └─ dashboard Board",
        "  │ └─ sheet Trend may use",
        "  ├─ Unused",
    ]
    whole = from_the_column(chains[:1], names_server=False)
    assert [each.name for each in whole] == [*lead, "Net", "Rate", "Map", "Board"]


def test_a_plot_shows_failures_and_gaps_without_colour_in_the_oldest_terminal_fonts():
    points = [Point(8), Point(0), Point(0.01), Point(None), Point(4, has_failed=True), Point(6)]
    lines = [each.plain for each in plot(Series("Time", points, "{:.0f}s".format), 12, 4)]
    assert lines == ["Time: 6s", "8s│█    ▄", "  │█ ▄ ██", " 0└───?x─"]
    assert "".join(lines).encode("cp437")


def test_a_plot_keeps_the_latest_points_that_fit():
    series = Series("N", [Point(9)] * 50 + [Point(1)] * 8, "{:.0f}".format)
    assert plot(series, 10, 3)[1].plain == "1│████████"
