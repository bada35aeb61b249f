"""What every method trains on and trains: corpus, hold-out, executor, model and calibration."""
