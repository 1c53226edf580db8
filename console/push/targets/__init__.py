"""Saved targets: their health, their schedules and the files that they watch."""
