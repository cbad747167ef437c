import h5py
import numpy as np
import pytest
from ct_formats import open_only

from microfacies.errors import UnreadableError
from microfacies.readers.ct.volume import MAX_SLICES, Volume


@pytest.mark.parametrize(
    ("within", "over"),
    [
        ((MAX_SLICES, 100, 100), (MAX_SLICES + 1, 100, 100)),
        ((2, 13_000, 13_000), (2, 14_000, 14_000)),
        ((10_000, 10_000, 10_000), (10_001, 10_000, 10_000)),
    ],
)
def test_a_volume_past_the_limits_is_refused_from_its_header(within, over, tmp_path):
    for name, shape in (("within.h5", within), ("over.h5", over)):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("grey", shape, np.uint16, chunks=(1, 64, 64))
    volume = open_only(tmp_path / "within.h5")
    volume.close()
    assert volume.shape == within
    with pytest.raises(
        UnreadableError, match=r"over\.h5: is .* voxels, over the limit.*crop or bin"
    ):
        open_only(tmp_path / "over.h5")


def test_an_array_is_a_volume_in_native_byte_order():
    volume = Volume.of(np.arange(24, dtype=">u2").reshape(2, 3, 4))
    assert (volume.shape, volume.read(1).dtype, volume.read(1)[0, 0]) == ((2, 3, 4), "=u2", 12)
    with pytest.raises(UnreadableError, match=r"shape \(5,\) is not a scan"):
        Volume.of(np.zeros(5))
