"""Mass functions, and what follows from them: measures, regions, points and index keys."""
