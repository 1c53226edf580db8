"""Builds a data source and publishes it whole."""
