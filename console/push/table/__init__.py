"""The pushed table and its rows, in the engine's own Hyper."""
