"""QGIS styles and projects, as the XML that QGIS 3.22 and later read."""
