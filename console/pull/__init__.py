"""Knowing the estate: the schedule, the shallow worker and the deep workers."""
