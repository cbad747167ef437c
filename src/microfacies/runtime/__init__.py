"""What any stage may lean on: cores, the work store, progress and safe writing."""
