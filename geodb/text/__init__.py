"""A photo's fields, and the terms in its text."""
