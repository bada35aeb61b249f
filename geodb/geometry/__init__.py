"""The sphere, and shapes on it as arrays."""
