"""A small drawn field, and the view that a file of it gives."""

import numpy as np

from microfacies.catalog.specimen import Source
from microfacies.synthetic.sections import draw_section
from microfacies.views.reading import read_views
from microfacies.views.view import Recipe

RGB = draw_section("Packstone", 1, fields=1, size=(160, 120))[0]

GREY = RGB[..., 1]


def view_of(content, least_pixels=None):
    (view,) = read_views(Source("a/field", content), Recipe("thin-section", least_pixels))
    return view


def deep(pixels, top=65535):
    return np.round(pixels * (top / 255)).astype(np.uint16)
