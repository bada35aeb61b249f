"""Models as rows: training on stored photos, and storing their estimates."""
