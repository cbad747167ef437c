"""Micro-CT scans as scanners leave them, found by name and read one slice at a time."""
