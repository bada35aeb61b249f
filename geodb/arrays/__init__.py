"""Compiled loops, and caches of arrays."""
