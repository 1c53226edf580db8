"""tabops: a terminal operations console for people who run Tableau."""

__version__ = "0.2.0"
