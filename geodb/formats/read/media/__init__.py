"""Folders of photos and videos, and their sidecars."""
