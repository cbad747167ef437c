"""A catalog of empty files, where only their names matter."""

from microfacies.catalog.build import Layout, build_catalog


def read(root, names, sheet=None, labelled=True):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return build_catalog(root, sheet, Layout("thin-section"), labelled)
