"""The engine's calls and events, and the clients that speak them. Knows nothing of the engine."""
