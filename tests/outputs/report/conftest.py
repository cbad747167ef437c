import shutil

import pytest
from PIL import Image


@pytest.fixture
def few(sections, tmp_path):
    """Three images of known rock, a blank one and a broken one."""
    folder = tmp_path / "few"
    folder.mkdir()
    for at, path in enumerate(sorted(sections.glob("*/*/field-1.jpg"))[::4]):
        shutil.copy(path, folder / f"a{at}.jpg")
    Image.new("RGB", (400, 300), "grey").save(folder / "blank.png")
    (folder / "broken.jpg").write_bytes(b"no image")
    return folder
