"""Commands, flags, configuration keys, routes and events may be added to, and never taken away."""

import pytest

from tests.release.homes import RELEASES, post
from tests.release.surface import from_text, surface


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def released(request):
    return from_text((request.param / "surface.txt").read_text())


def is_kept(fact, today):
    """Whatever was required may become optional."""
    if not fact.startswith("requires "):
        return fact in today
    was = fact.removeprefix("requires ")
    for now in (each.removeprefix("requires ") for each in today if each.startswith("requires ")):
        if was.isdigit():
            return int(now) <= int(was)
        return set(now.split(", ")) <= {"nothing", *was.split(", ")}
    return False


def test_all_that_was_released_is_still_offered(released):
    today = surface()
    facts = [(name, fact) for name in released for fact in released[name]]
    assert [(name, fact) for name, fact in facts if not is_kept(fact, today.get(name, ()))] == []


def test_the_engine_serves_every_released_route(released, tabops):
    routes = [name.removeprefix("route ") for name in released if name.startswith("route ")]
    tabops.start()
    # A route that is served refuses the unknown key before it acts, and any other answers 404.
    statuses = {route: post(tabops, route, {"no_such_key": 1})[0] for route in routes}
    assert routes and statuses == dict.fromkeys(routes, 400)
    assert post(tabops, "/v1/no-such-route", {})[0] == 404
    assert post(tabops, "/v1/uploads", {})[1]["size"] == len("{}")
