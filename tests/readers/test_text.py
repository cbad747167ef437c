import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from microfacies.catalog.sheets.table import read_sheet
from microfacies.errors import MicrofaciesError
from microfacies.readers.text import decode_text


@given(
    st.text("aeiouçãéñöü°µ", min_size=1, max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(",;\t|"),
)
def test_accents_survive_any_encoding(tmp_path_factory, word, encoding, separator):
    path = tmp_path_factory.getbasetemp() / "accents.csv"
    path.write_bytes(f"path,label\r\na.jpg,x{word}x\r\n".replace(",", separator).encode(encoding))
    assert read_sheet(path, "path").rows[0].cells["label"] == f"x{word}x"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff"), max_size=20))
@example("“×")
@example("°")
@example("ß−石Ä")
def test_valid_utf_8_is_never_taken_for_a_code_page(text):
    for start in ("", '"', "[", "#", "path,label\n"):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            assert decode_text((start + text).encode(encoding)) == start + text


def test_bytes_that_fit_nothing_are_named_in_a_sheet_and_passed_in_a_header(tmp_path):
    (path := tmp_path / "labels.csv").write_bytes("path\n岩石、".encode("shift_jis"))
    with pytest.raises(MicrofaciesError, match=r'labels\.csv is not text\. Save it as "CSV UTF-8"'):
        read_sheet(path, "path")
    assert decode_text(path.read_bytes(), "latin_1").startswith("path\n")
