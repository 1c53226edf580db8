"""Changes to content: its owner."""
