"""Every sweep, in the order in which a site's are run."""

from console.access.people_sweeps import GROUP_SWEEP, USER_SWEEP
from console.access.rules_sweep import RULES_SWEEP
from console.pull.connection_sweep import connection_sweep
from console.refreshes.sweep import REFRESH_SWEEP
from console.usage.sweep import USAGE_SWEEP

SWEEPS = (USER_SWEEP, GROUP_SWEEP, REFRESH_SWEEP, USAGE_SWEEP, RULES_SWEEP, connection_sweep())
