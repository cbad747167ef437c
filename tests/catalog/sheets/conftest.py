import unicodedata

import openpyxl
import pytest
from typed_sheets import FILES

from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.sheets.columns import Columns


@pytest.fixture
def read(tmp_path):
    for name in FILES:
        (path := tmp_path / "data" / unicodedata.normalize("NFD", name)).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.touch()

    def read(content, name="labels.csv", labelled=True, **columns):
        if isinstance(content, openpyxl.Workbook):
            content.save(tmp_path / name)
        elif content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        layout = Layout("thin-section", None, Columns(**columns))
        return build_catalog(tmp_path / "data", tmp_path / name, layout, labelled)

    return read
