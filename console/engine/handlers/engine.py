"""Calls about the engine itself."""

import os

from console import __version__
from console.client.admin import GetStatus, Greeting, Hello, Status, Stop
from console.client.events import LogLine, ReadLog
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.listings import environment_states


@handler
async def hello(engine: Engine, caller: Caller, call: Hello) -> Greeting:
    return Greeting(version=__version__, pid=os.getpid(), caller=caller)


@handler
async def stop(engine: Engine, caller: Caller, call: Stop) -> None:
    engine.activity.log("info", f"{caller.name} stopped the engine")
    engine.stop_requested.set()


@handler
async def read_log(engine: Engine, caller: Caller, call: ReadLog) -> list[LogLine]:
    return list(engine.activity.lines)[-call.limit :] if call.limit > 0 else []


@handler
async def get_status(engine: Engine, caller: Caller, call: GetStatus) -> Status:
    environments = await environment_states(engine)
    targets = await engine.pushes.health()
    problems, warnings = engine.config.problems, []
    settings = engine.config.settings
    if environments and not (settings.environments or settings.targets or problems):
        names = ", ".join(state.name for state in environments)
        problems.append(
            f"{engine.config.path} is empty or missing, so nothing is pulled or pushed, though "
            f"the store knows {names}. Restore the file, or forget each with `tabops env remove`."
        )
    # A fault in an environment's settings is among the problems already.
    for state in [each for each in environments if each.problem not in problems]:
        note = f"{state.name}: {state.problem or state.health}"
        if state.health in ("failed", "stale"):
            problems.append(note)
        elif state.problem:
            warnings.append(note)
        warnings += [f"{state.name}: {each}" for each in state.sweep_notes]
    problems += [f"{target.name}: {target.problem}" for target in targets if target.problem]
    problems += await engine.pushes.revocations.problems()
    warnings += [f"{target.name}: {warning}" for target in targets for warning in target.warnings]
    return Status(
        running=True,
        healthy=not problems,
        version=__version__,
        pid=os.getpid(),
        started_at=engine.started_at,
        environments=environments,
        targets=targets,
        problems=problems,
        warnings=warnings,
    )
