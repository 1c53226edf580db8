"""Urgent revocation: takes people's rows out of every table, and holds them out."""

# The name under which the engine's own writes are on record.
ENGINE = "tabops"
