"""Seeded synthetic rock, for the demo, the tests and the benchmarks."""
