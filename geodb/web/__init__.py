"""The page of `geodb map`. static/vendor holds Leaflet 1.9.4, unchanged, with its licence."""
