import numpy as np
from drawn_field import RGB, view_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from microfacies.embedding.copies import find_copies
from microfacies.synthetic.sections import draw_section
from microfacies.views.fingerprint import stack_sketches, take_fingerprint


def alike(one, other):
    return bool(
        find_copies(
            *(stack_sketches([take_fingerprint(view_of(pixels))]) for pixels in (one, other))
        )
    )


@given(st.integers(0, 3), st.booleans(), st.integers(100, 700), st.floats(0.7, 1.4))
def test_a_fingerprint_survives_turning_resizing_and_relighting(turns, mirrored, width, gamma):
    copy = np.asarray(Image.fromarray(RGB).resize((width, width * 3 // 4)))
    copy = np.rot90(copy[:, ::-1] if mirrored else copy, turns)
    assert alike(RGB, (copy / 255) ** gamma)


def test_a_shared_scale_bar_does_not_make_fields_alike():
    fields = draw_section("Mudstone", 2, fields=2, size=(160, 120))
    for field in fields:
        field[90:115, 70:155] = 255
    assert not alike(*fields)
