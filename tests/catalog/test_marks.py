import numpy as np

from microfacies.catalog.marks import mark_sources
from microfacies.catalog.specimen import Source


def mark(path):
    return mark_sources(path.name, [Source(path.name, path)])


def test_scans_with_blank_edges_have_marks_of_their_own(tmp_path):
    for seed in range(3):
        scan = np.zeros((24, 400, 400), np.uint16)
        scan[:, 120:280, 120:280] = np.random.default_rng(seed).integers(1, 9999, (24, 160, 160))
        scan.tofile(tmp_path / f"{seed}.raw")
    marks = set(map(mark, tmp_path.iterdir()))
    assert len(marks) == 3
    assert mark((tmp_path / "0.raw").rename(tmp_path / "renamed.raw")) in marks


def test_missing_and_empty_files_share_no_mark_with_each_other_or_their_repair(tmp_path):
    (empty := tmp_path / "empty.jpg").touch()
    marks = {mark(empty), mark(tmp_path / "missing.jpg"), mark_sources("no file", [])}
    empty.write_text("rock")
    assert len(marks | {mark(empty), ""}) == 5
