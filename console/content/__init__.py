"""Changes to content: its owner, its project and its connections."""
