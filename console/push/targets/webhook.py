"""Tells a target's webhook of a guard, a failure, drift or an overdue push. Names no user."""

import asyncio
from typing import Literal

from console.config.target import Target
from console.errors import TabopsError
from console.push.context import PushContext
from console.units import timestamp

_TIMEOUT_SECONDS = 10
_PAUSES = (0, 2, 10)


async def notify(
    context: PushContext,
    name: str,
    target: Target,
    event: Literal["refused", "failed", "overdue", "drift"],
    problem: str,
    push: int | None = None,
) -> None:
    body = {
        "event": event,
        "target": name,
        "environment": target.environment,
        "push": push,
        "at": timestamp(),
        # Slack and Teams show this key.
        "text": f"tabops target {name}: {problem}",
    }
    fault = None
    for pause in _PAUSES:
        await asyncio.sleep(pause)
        if not (fault := await _post(target, body)):
            return
    context.activity.log("warning", f"The webhook of {name} failed: {fault}", target.environment)


async def _post(target: Target, body: object) -> str | None:
    """What went wrong, in words that leave the URL out: it is a secret."""
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS)
    try:
        url = await asyncio.to_thread(target.webhook.read)
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
            session.post(url.reveal(), json=body, allow_redirects=False) as reply,
        ):
            return None if reply.status < 300 else f"it answered {reply.status}. Check its URL."
    except TabopsError as error:
        return str(error)
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        return f"{type(error).__name__}. Check its URL."
