"""Specimens to views: the pictures of rock that a method sees."""
