"""Who can see what: people, permissions and row filters."""
