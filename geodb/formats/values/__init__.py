"""Single values as people write them: text, numbers, dates, coordinates, tags and their limits."""
