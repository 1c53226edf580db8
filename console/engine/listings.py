"""Every environment and target, with those whose settings cannot be read."""

from msgspec.structs import replace

from console.client.pulls import EnvironmentState
from console.client.targets import TargetState
from console.engine.core import Engine


async def environment_states(engine: Engine) -> list[EnvironmentState]:
    states = await engine.pulls.states()
    known = {state.name for state in states}
    return states + [
        EnvironmentState(name=name, url="", health="failed", problem=problem)
        for (group, name), problem in engine.config.settings.broken.items()
        if group == "environments" and name not in known
    ]


async def target_states(engine: Engine) -> list[TargetState]:
    blank = TargetState(name="", environment="", datasource="", table=None, mode="", source=None)
    return await engine.pushes.states() + [
        replace(blank, name=name, problem=problem)
        for (group, name), problem in engine.config.settings.broken.items()
        if group == "targets"
    ]
