"""Files to pixels. Nothing here knows about labels or methods."""
