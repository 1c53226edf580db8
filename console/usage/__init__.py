"""Who opens what: the sweep of view counts."""
