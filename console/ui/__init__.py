"""The console. It knows the client, and nothing behind it."""
