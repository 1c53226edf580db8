"""Every look that Today takes."""

from collections.abc import Collection
from functools import partial

from console.alerts.service import Alerts
from console.engine.findings.review import AccessReview
from console.engine.today import environments, estate
from console.engine.today.problems import Look, Problem
from console.engine.today.pushes import look_at_targets, look_at_writes
from console.engine.today.watcher import Source, Today
from console.pull.service import PullService
from console.push.service import PushService
from console.text import counted

# The first tries come within seconds of each other, so fewer failures may be a mere restart.
_FAILURES_BEFORE_ITEM = 4


def open_today(pulls: PullService, pushes: PushService, review: AccessReview) -> Today:
    config, store, activity = pushes.context.config, pushes.context.store, pushes.context.activity
    alerts = Alerts(config, store, activity)
    scans = {
        "findings": estate.look_at_findings,
        "broken content": estate.look_at_broken,
        "refreshes": estate.look_at_refreshes,
        "deep pulls": estate.look_at_deep_pulls,
    }
    sources = [
        Source("settings", partial(environments.look_at_settings, config)),
        Source("targets", partial(look_at_targets, pushes)),
        Source("writes", partial(look_at_writes, store)),
        Source("pulls", partial(environments.look_at_pulls, config, pulls)),
        Source("sweeps", partial(environments.look_at_sweeps, config, store, review)),
        Source("receivers", partial(_look_at_receivers, alerts)),
        *(Source(name, partial(look, store), is_scan=True) for name, look in scans.items()),
    ]
    return Today(store, activity, alerts, sources)


async def _look_at_receivers(alerts: Alerts, known: Collection[str]) -> Look:
    problems = []
    for each in await alerts.states():
        # A failure with nothing waiting is a mail that only some of its addresses got.
        is_lasting = each.failures >= _FAILURES_BEFORE_ITEM or f"alerts {each.name}" in known
        if each.kind and each.failures and (is_lasting or not each.waiting):
            waiting = counted(each.waiting, "alert waits", "alerts wait")
            text = f"{each.problem} {waiting}. Try it with `tabops alerts test {each.name}`."
            key = f"alerts {each.name}"
            problems.append(Problem(key, "error", "alerts", each.name, text, parts=[key]))
    return Look(problems)
