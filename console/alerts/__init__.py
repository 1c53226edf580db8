"""Tells people of the items of Today, at least once, whatever happens in between."""
