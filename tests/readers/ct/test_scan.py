import pytest

from microfacies.errors import MicrofaciesError
from microfacies.readers.ct.scan import parse_shape


def test_parse_shape():
    assert parse_shape("500x400x900") == parse_shape(" 500 × 400 × 900") == (500, 400, 900)
    for text in ("500x500", "5x0x9", "5x5x9.5", ""):
        with pytest.raises(MicrofaciesError, match=r"not a RAW shape.*500x500x900"):
            parse_shape(text)
