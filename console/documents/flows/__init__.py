"""Reads a Prep flow: its inputs, each column's way through the steps, and its outputs."""
