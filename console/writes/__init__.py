"""The guarded write: lock, preview, confirm, record, send, verify, and settle after a crash."""
