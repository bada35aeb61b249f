"""Reading results: searches, layers and maps."""
