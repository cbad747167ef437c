import numpy as np
import pytest
from ct_formats import load

from microfacies.errors import UnreadableError


@pytest.mark.parametrize(("value", "message"), [(None, "pickled objects"), (1j, "not grey levels")])
def test_npy_holds_plain_numbers(value, message, tmp_path):
    np.save(tmp_path / "plug.npy", np.full((2, 2, 2), value))
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path)
