"""What every stage may use: cores, the work store, progress and safe writing."""
