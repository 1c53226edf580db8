"""Keeps the findings about access in step with the sweeps, the pulls and the pushes."""
