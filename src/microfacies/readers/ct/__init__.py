"""Micro-CT scans as scanners leave them, found by name and read one slice at a time."""

from microfacies.readers.ct.evidence import Evidence, ct_evidence
from microfacies.readers.ct.find import find_scans
from microfacies.readers.ct.formats import open_scan
from microfacies.readers.ct.reslice import resliced
from microfacies.readers.ct.scan import Found, Hints, Scan, parse_shape
from microfacies.readers.ct.volume import Volume, VoxelSize

__all__ = [
    "Evidence",
    "Found",
    "Hints",
    "Scan",
    "Volume",
    "VoxelSize",
    "ct_evidence",
    "find_scans",
    "open_scan",
    "parse_shape",
    "resliced",
]
