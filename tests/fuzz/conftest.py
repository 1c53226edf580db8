"""How many inputs each fuzz test tries: a few with every test run, and many with `make fuzz`.

A test here needs only `@given`. One with slow examples takes a share of the profile's, as in
`@settings(max_examples=settings().max_examples // 5)`.
"""

import os

from hypothesis import HealthCheck, settings

# A busy machine is no failure, and no run depends on what an earlier one left behind.
_COMMON = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))

settings.register_profile("quick", _COMMON, max_examples=50, derandomize=True)
# `make fuzz` gives the seed, so that another seed tries other inputs.
settings.register_profile("long", _COMMON, max_examples=5000, derandomize=False, print_blob=True)
settings.load_profile(os.environ.get("TABOPS_FUZZ", "quick"))
