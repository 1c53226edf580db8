"""Tableau Cloud's limits on calls. A period starts with the first call that it counts."""

from console.sandbox.estate import Estate
from console.sandbox.faults import Faults
from console.sandbox.model import DAY, Site, User
from console.sandbox.replies import ApiError

_HOUR = 3600
# The switch that holds the site's limit on each operation.
_SITE_LIMITS = {
    **dict.fromkeys(("publish", "update_asset", "update_connection"), "hourly_updates"),
    **dict.fromkeys(("job", "jobs", "cancel_job"), "daily_job_queries"),
    "refresh": "hourly_refreshes",
}


class Limits:
    def __init__(self, estate: Estate, faults: Faults) -> None:
        self._estate = estate
        self._faults = faults
        # When each period began, and the calls in it.
        self._spent: dict[tuple[Site | User, str], tuple[int, int]] = {}

    def spend(self, user: User, operation: str) -> None:
        self._count(user, "hourly_calls")
        if operation == "update" and self._faults.hyper_updates_count:
            operation = "publish"
        if limit := _SITE_LIMITS.get(operation):
            self._count(user.site, limit)

    def start_new_period(self) -> None:
        self._spent.clear()

    def _count(self, holder: Site | User, limit: str) -> None:
        now = self._estate.now()
        began, calls = self._spent.get((holder, limit), (now, 0))
        if now - began >= (DAY if limit.startswith("daily") else _HOUR):
            began, calls = now, 0
        if calls >= getattr(self._faults, limit):
            raise ApiError(429000, "Too many requests. Try again later.")
        self._spent[holder, limit] = began, calls + 1
