"""Seeded synthetic rock, for the demo and the tests."""
