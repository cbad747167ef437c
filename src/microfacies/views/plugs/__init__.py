"""A micro-CT scan to views: slices that are cropped to the rock."""
