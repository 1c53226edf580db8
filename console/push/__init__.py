"""Read a source, build Hyper, preview, guard, send, verify."""
