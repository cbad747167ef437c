"""Folders, sheets and arrays to specimens, with their labels and facts."""
