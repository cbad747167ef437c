"""Classify carbonate rock from thin sections and micro-CT scans."""
