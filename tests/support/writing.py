"""Sends the writes that have several steps, and makes people and content for them."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

from console.client.writes import GetWrite, ListWrites, PreviewUndo, SendWrite
from tests.support.engine import wait_until

_numbers = itertools.count(1)


def send(tabops, call):
    return tabops.call(SendWrite(preview=tabops.call(call).id))


def undo(tabops, report, **options):
    return send(tabops, PreviewUndo(number=report.number, **options))


def states(report):
    return [(step.action, step.state) for step in report.steps]


def person(sandbox, role="Creator", **details):
    """A user with a name that no other test has."""
    return sandbox.estate.add_user(f"person{next(_numbers)}", role=role, **details)


def owned(sandbox, owner, kind="workbook", embedded=False, **place):
    name, long_ago = f"Item {next(_numbers)}", int(time.time()) - 3600
    site = owner.site.content_url
    asset = sandbox.estate.add(kind, name, owner=owner, site=site, updated_at=long_ago, **place)
    sandbox.connections.embed(asset, embedded)
    return asset


def killed_at(tabops, sandbox, call, request, *, after=False, skip=0):
    """Kill the engine at a request. Returns the settled write."""
    preview = tabops.call(call)
    with ThreadPoolExecutor() as pool, sandbox.faults.gate(request, after=after, skip=skip) as gate:
        pool.submit(tabops.call, SendWrite(preview=preview.id))
        gate.wait()
        tabops.kill()
    tabops.start()
    number = tabops.call(ListWrites(text=f"{preview.kind} {preview.title}")).rows[0].number
    wait_until(lambda: tabops.call(GetWrite(number=number)).state != "sending", "settling")
    return tabops.call(GetWrite(number=number))
