"""The deep pull: downloads changed assets and stores what is inside."""
