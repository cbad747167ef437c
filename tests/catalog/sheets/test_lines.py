import pytest
from typed_sheets import PLAIN

from microfacies.catalog.sheets import lines
from microfacies.errors import MicrofaciesError


@pytest.mark.parametrize(("limit", "most"), [("ROWS", 2), ("COLUMNS", 3), ("CELLS", 9)])
def test_both_sides_of_a_limit(limit, most, read, monkeypatch):
    monkeypatch.setattr(lines, f"MAX_{limit}", most)
    assert len(read(PLAIN).specimens) == 2
    monkeypatch.setattr(lines, f"MAX_{limit}", most - 1)
    with pytest.raises(MicrofaciesError, match=f"over the limit of {most - 1} {limit.lower()}"):
        read(PLAIN)
