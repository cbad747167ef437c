"""A run's answers, as rows, and the one file that stores them."""
