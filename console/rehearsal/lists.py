"""Reads one page of each list that tabops uses."""

from contextlib import suppress
from functools import partial
from string import Formatter

from console.rehearsal.observations import Observation, Observations, from_error
from console.tableau import trials
from console.tableau.errors import ForbiddenError, TableauError, UnsupportedError
from console.tableau.link import Channel


async def try_lists(channel: Channel, examples: dict[str, str], observations: Observations) -> None:
    """`examples` are ids by kind. A list inside any other kind is tried on the site's first."""
    for listed in trials.LISTS:
        lacking = f"tabops needs it for {listed.needed_for}, and cannot read it"
        work = _read(channel, listed, examples, lacking)
        await observations.observe(f"list of {listed.title}", work, lacking)


async def _read(
    channel: Channel, listed: trials.ServerList, examples: dict[str, str], lacking: str
) -> Observation:
    for _, kind, _, _ in Formatter().parse(listed.path):
        if kind and kind not in examples:
            found = None
            with suppress(TableauError):
                found = await channel.call(partial(trials.first_id, tag=kind))
            if not found:
                return Observation("unavailable", f"The account sees no {kind} to try it on.")
            examples[kind] = found
    try:
        await channel.call(partial(trials.read_page, listed=listed, examples=examples))
    except (ForbiddenError, UnsupportedError) as error:
        if listed.is_essential:
            raise
        return from_error(error, lacking, "unavailable")
    return Observation("ok", f"It can be read, for {listed.needed_for}.")
