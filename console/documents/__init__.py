"""What is inside Tableau files. Pure: bytes in, records out; no network, store or UI.

Nothing is imported here, so that users of `model` and `lineage` do not load lxml or sqlglot.
"""
