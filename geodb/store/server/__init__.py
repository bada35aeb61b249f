"""A database as a whole: installing, checking, backing up and sharding it."""
