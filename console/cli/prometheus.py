"""The engine's status in Prometheus's text format."""

from collections.abc import Callable, Iterable, Iterator

from console.client.admin import Status, TargetHealth
from console.client.pulls import EnvironmentState
from console.text import plain_line
from console.units import seconds_since

Sample = tuple[dict[str, str], float | None]


def _age(stamp: str | None) -> float | None:
    return seconds_since(stamp) if stamp else None


_ENVIRONMENT_GAUGES: dict[str, tuple[str, Callable[[EnvironmentState], float | None]]] = {
    "environment_healthy": (
        "0 when pulls are failing or stale.",
        lambda state: state.health not in ("failed", "stale"),
    ),
    "last_good_pull_age_seconds": (
        "Time since the last good shallow pull.",
        lambda state: _age(state.last_good_pull_at),
    ),
    "assets": ("Live workbooks and data sources.", lambda state: state.counts.assets),
    "queue_depth": ("Assets waiting for a deep pull.", lambda state: state.counts.queued),
    "failed_assets": ("Assets whose last deep pull failed.", lambda state: state.counts.failed),
    "security_findings": ("Open security findings.", lambda state: state.counts.findings),
    "token_lifetime_seconds": (
        "Time until the access token expires.",
        lambda state: -seconds_since(state.token_expires_at) if state.token_expires_at else None,
    ),
}
_TARGET_GAUGES: dict[str, tuple[str, Callable[[TargetHealth], float | None]]] = {
    "target_healthy": (
        "0 when a push was refused, has failed or is overdue, or the table has drifted.",
        lambda target: target.problem is None,
    ),
    "target_paused": (
        "1 while its unattended pushes are paused.",
        lambda target: target.paused is not None,
    ),
    "last_good_push_age_seconds": (
        "Time since the last good push.",
        lambda target: _age(target.last_good_push_at),
    ),
}


def metrics(status: Status) -> str:
    lines = [
        *_gauge("up", "1 when the engine answers.", [({}, status.running)]),
        *_gauge("healthy", "1 when `tabops status` exits 0.", [({}, status.healthy)]),
    ]
    for name, (meaning, of_environment) in _ENVIRONMENT_GAUGES.items():
        samples = [({"environment": s.name}, of_environment(s)) for s in status.environments]
        lines += _gauge(name, meaning, samples)
    for name, (meaning, of_target) in _TARGET_GAUGES.items():
        samples = [
            ({"environment": t.environment, "target": t.name}, of_target(t)) for t in status.targets
        ]
        lines += _gauge(name, meaning, samples)
    return "".join(f"{line}\n" for line in lines)


def _gauge(name: str, meaning: str, samples: Iterable[Sample]) -> Iterator[str]:
    yield f"# HELP tabops_{name} {meaning}"
    yield f"# TYPE tabops_{name} gauge"
    for labels, value in samples:
        if value is not None:
            pairs = ",".join(f'{key}="{_escape(text)}"' for key, text in labels.items())
            yield f"tabops_{name}{f'{{{pairs}}}' if pairs else ''} {round(value)}"


def _escape(label: str) -> str:
    return plain_line(label).replace("\\", "\\\\").replace('"', '\\"')
