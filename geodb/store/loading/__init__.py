"""Writing photos and places."""
