"""The world's place names: towns and neighbourhoods, states, regions and countries."""
