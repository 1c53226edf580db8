"""The engine's SQLite store, and the only code that writes SQL for it."""
