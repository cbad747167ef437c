"""A whole-section scan to views: tiles of the rock."""
