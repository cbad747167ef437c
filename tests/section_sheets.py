"""Sheets for the fixture `sections`, and two fields that its model has not seen."""

import pandas as pd

from microfacies.synthetic.sections import draw_section

GRAININESS = {"Mudstone": 0.05, "Wackestone": 0.3, "Grainstone": 0.7}
CLASSES = list(GRAININESS)
SHARES = [f"p_{name}" for name in CLASSES]
MUD, GRAINS = (draw_section(name, 60, fields=1)[0] for name in ("Mudstone", "Grainstone"))


def write_sheet(sections, path, **columns):
    """One row a specimen. A column is a list, or a function of the specimen's class."""
    folders = sorted(sections.glob("*/*"), key=lambda folder: int(folder.name[3:]))
    table = pd.DataFrame({"path": [f"{f.parent.name}/{f.name}" for f in folders]})
    table["label"] = labels = [f.parent.name for f in folders]
    for name, column in columns.items():
        table[name] = list(map(column, labels)) if callable(column) else column
    table.to_csv(path, index=False)
    return path
