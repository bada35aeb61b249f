"""Results, layers and sidecars out."""
