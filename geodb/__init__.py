"""Estimate where a photo was taken from its tags, and say how sure that is."""
