"""Models, estimates and photos in PostGIS, whether the code runs in a client or in the server."""
