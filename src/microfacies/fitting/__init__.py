"""Specimens to fitted models and out-of-fold estimates."""
