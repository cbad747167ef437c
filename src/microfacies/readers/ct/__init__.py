"""Micro-CT scans as scanners leave them, found by name and read one slice at a time."""

from microfacies.readers.ct.formats import open_scan
from microfacies.readers.ct.reslice import resliced
from microfacies.readers.ct.scan import Hints, Scan, parse_shape
from microfacies.readers.ct.spacing import VoxelSize
from microfacies.readers.ct.volume import Volume

__all__ = ["Hints", "Scan", "Volume", "VoxelSize", "open_scan", "parse_shape", "resliced"]
