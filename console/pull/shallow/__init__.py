"""The shallow pull: lists an environment and finds what changed."""
