"""Sends a planned push to Tableau and checks the result."""
