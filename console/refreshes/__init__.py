"""Extract refreshes and runs of flows: their sweep, and the write that starts one."""
