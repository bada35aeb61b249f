"""Photos and places in: from any source to checked rows."""
