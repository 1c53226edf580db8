"""Answers that span assets, from the store's index and the stored documents."""
