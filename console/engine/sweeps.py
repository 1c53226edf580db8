"""Every sweep, in the order in which a site's are run."""

from console.access.people_sweeps import GROUP_SWEEP, USER_SWEEP

SWEEPS = (USER_SWEEP, GROUP_SWEEP)
