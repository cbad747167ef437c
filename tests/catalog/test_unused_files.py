"""Nothing is dropped in silence: each file is used or named, by every command."""

import json
import os

import numpy as np
import pytest
from ct_formats import WRITERS, rock
from hypothesis import given, settings
from hypothesis import strategies as st
from made_results import make_results
from PIL import Image
from scipy.ndimage import gaussian_filter

import microfacies
from microfacies.catalog.build import Layout, build_catalog
from microfacies.errors import MicrofaciesError
from microfacies.logs.wells import place_specimens
from microfacies.readers.ct.find import find_scans
from microfacies.review.labelling import Assignment, embed_unlabelled
from microfacies.runtime.progress import Progress

JPEG = b"\xff\xd8\xff\xe0" + bytes(20)
DICOM = bytes(128) + b"DICM"
#: Each ending of a name, with its files' content.
PICTURES = {
    **dict.fromkeys([".jpg", ".PNG", ".bmp", ".jpg.bak", " 3012.45"], JPEG),
    **dict.fromkeys([".nd2", ".LIF", ".ndpi", ".mrxs", ".gif", ".CR2", ".txm", ".am", ".npy"], b""),
    **dict.fromkeys([".dcm", ""], DICOM),
}
OTHERS = dict.fromkeys([".txt", ".log", ".xlsx", ".zip", "_preview.gif", "_spr.bmp"], b"?")
FOLDERS = ["", "A", "B", "A/P1", "A/P1/P1_Rec", "B/P2/projections", "train/A", "test/A"]


def write(root, *names, content=JPEG):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def catalog(root, kind="thin-section", sheet=None, labelled=True):
    if sheet:
        sheet = write(root.parent, f"{root.name}.csv", content=sheet.encode()) / f"{root.name}.csv"
    return build_catalog(root, sheet, Layout(kind), labelled)


def problems(found):
    return {specimen.name: specimen.problem for specimen in found.specimens if specimen.problem}


@settings(max_examples=80)
@given(
    series=st.lists(
        st.tuples(
            st.sampled_from(FOLDERS),
            st.sampled_from(["s", "proj_", "x_rec"]),
            st.sampled_from([*PICTURES, *OTHERS]),
            st.sampled_from([1, 2, 6]),
        ),
        max_size=6,
    ),
    kind=st.sampled_from(["thin-section", "ct"]),
    labelled=st.sampled_from([True, False, None]),
    sheet=st.sampled_from([None, "path,label\ntrain/C,c", "path,label\ntrain/C,c\nA,a\ns0.nd2,b"]),
)
def test_each_file_is_used_or_named(series, kind, labelled, sheet, tmp_path_factory):
    root = write(tmp_path_factory.mktemp("tree") / "data", "train/C/P0/0.jpg")
    pictures = set()
    for folder, stem, ending, count in series:
        names = [f"{folder}/{stem}{number}{ending}".lstrip("/") for number in range(count)]
        write(root, *names, content=(PICTURES | OTHERS)[ending])
        pictures |= {root / name for name in names if ending in PICTURES}
    found = catalog(root, kind, sheet, labelled)

    used = {file for each in found.specimens for source in each.sources for file in source.files}
    skipped = {found.root / name: reason for name, reason in found.skipped}
    # A whole scan that is left out is named by its folder.
    scans = find_scans(root).scans if kind == "ct" else ()
    in_scans = {file for scan in scans if scan.path in skipped for file in scan.files}
    assert {file for file in root.rglob("*") if file.is_file()} <= used | skipped.keys() | in_scans
    assert not used & skipped.keys()
    # A picture that is not used is a failure, or else a note gives the reason.
    told = " ".join([*problems(found).values(), *found.notes]).casefold()
    assert all(skipped[file].casefold() in told for file in pictures & skipped.keys())
    assert not any(name.endswith(tuple(OTHERS)) for name in problems(found))


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("A/x.nd2", "Export it as TIFF"),
        ("A/TS1/x.ndpi", "OME-TIFF"),
        ("A/x.NEF", "Develop it"),
        ("A/x.gif", "Save it as TIFF or PNG"),
        ("A/plug 3012.45", "no suffix that is read"),
        ("A/x.nrrd", "--kind ct"),
        ("x.jpg", "Move it into one"),
    ],
)
def test_a_picture_that_is_not_used_fails_alone_with_the_remedy(name, remedy, tmp_path):
    write(tmp_path, "A/TS1/1.jpg", "B/2.jpg", "A/Thumbs.db", "A/._1.jpg", "thumb.jpg", name)
    found = catalog(write(tmp_path, "A/camera.log", "plugs.xlsx", content=b"?"))
    assert list(problems(found)) == [name]
    assert remedy in problems(found)[name]
    assert [each.name for each in found.specimens if each.sources] == ["A/TS1", "B/2.jpg"]


def test_an_original_beside_its_export_is_only_noted(tmp_path):
    found = catalog(write(tmp_path, "A/1.nd2", "A/1.tif"))
    assert not problems(found)
    assert found.notes == ("Not used: A/1.nd2 (its namesake in another format is used).",)


def test_a_row_without_a_suffix_means_the_export(tmp_path):
    found = catalog(write(tmp_path / "data", "1.svs", "1.tif"), sheet="path,label\n1,a")
    assert [specimen.name for specimen in found.specimens] == ["1.tif"]


def test_a_series_among_pictures_fails_once_and_so_does_a_broken_link(tmp_path):
    write(write(tmp_path, "A/1.jpg"), *(f"A/ct/IM{n}" for n in range(12)), content=DICOM)
    (tmp_path / "B").symlink_to(tmp_path / "unplugged")
    failed = problems(catalog(tmp_path))
    assert list(failed) == ["A/ct/IM0", "B"]
    assert failed["A/ct/IM0"].endswith("12 files, up to IM11.")


def test_pictures_among_scans_fail_but_previews_do_not(tmp_path):
    WRITERS["npy"](rock(), tmp_path, 30)
    write(tmp_path, *(f"P1/{n}.png" for n in range(5)), "P1/tray.jpg", "P1/a_spr.bmp")
    write(tmp_path, "plug.jpg", "core.jpg", "thin.nd2")
    found = catalog(tmp_path, "ct", labelled=False)
    assert set(problems(found)) == {"P1/tray.jpg", "core.jpg", "thin.nd2"}


@pytest.mark.parametrize(("photographs", "kind"), [(3, "ct"), (4, "thin-section")])
def test_one_scan_does_not_make_scans_of_many_photomicrographs(photographs, kind, tmp_path):
    for number in range(photographs):
        Image.new("RGB", (32, 32), "tan").save(tmp_path / f"{number}.jpg")
    assert catalog(write(tmp_path, "plug.txm"), None, labelled=False).kind == kind


def test_a_sheet_fails_only_what_it_names(tmp_path):
    root = write(tmp_path / "data", "A/1.jpg", "A/2.lif", "B/3.nd2", "B/4.nd2", "B/5.jpg")
    found = catalog(root, sheet="path,label\nA,a\n3,b")
    assert list(problems(found)) == ["3", "A/2.lif"]
    assert problems(found)["3"].startswith("data.csv, row 3: B/3.nd2: .nd2 files are not read.")
    assert found.notes == ("Not in data.csv, so left out: B/5.jpg, B/4.nd2.",)


def test_a_folder_with_nothing_readable_says_why(tmp_path):
    with pytest.raises(MicrofaciesError, match=r"A/1.nd2, A/2.nd2: .nd2 files are not read. Exp"):
        catalog(write(tmp_path, "A/1.nd2", "A/2.nd2"))


def test_a_path_on_another_drive_keeps_its_whole_name(tmp_path, monkeypatch):
    root, far = write(tmp_path / "data", "1.jpg"), write(tmp_path / "drive", "2.jpg") / "2.jpg"
    relpath = os.path.relpath

    def as_on_windows(path, start):
        if path == far:
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return relpath(path, start)

    monkeypatch.setattr(os.path, "relpath", as_on_windows)
    (source,) = catalog(root, sheet=f"path,label\n{far},a").specimens[0].sources
    assert (source.name, source.content) == (far.as_posix(), far)


def test_an_unread_file_in_a_rows_folder_is_no_gap_in_the_log():
    rows = [{"specimen": "A", "depth": "10"}, {"specimen": "A/2.nd2", "status": "failed"}]
    placed, unplaced = place_specimens(
        rows, make_results(rows, sheet_rows={"A": 2}).record, {}, strict=False
    )
    assert (placed[0].rows, unplaced) == ([(10, rows[0])], [])


class Heard(Progress):
    def __init__(self):
        self.messages = []

    def say(self, message):
        self.messages.append(message)


def test_every_command_names_what_failed_and_what_is_odd_also_from_the_cache(tmp_path):
    data, rng = tmp_path / "data", np.random.default_rng(0)
    for number in range(6):
        grey = gaussian_filter(rng.normal(size=(4, 64, 64)), (1, *[1.5 + number % 2] * 2))
        volume = (30_000 + 30_000 * grey).astype(np.uint16)
        WRITERS["png-slices"](volume, data / "AB"[number % 2] / f"P{number}", 30)
    (data / "A/P0/plug/3.png").rename(data / "A/P0/plug/9.png")
    write(data, "A/thin.nd2", "tray.jpg")
    model = microfacies.train(data, kind="ct", slices=2, folds=2)
    runs = [
        model.run,
        microfacies.evaluate(data, kind="ct", slices=2, folds=2).run,
        microfacies.predict(model, data).run,
        (again := microfacies.predict(model, data, tmp_path / "out")).run,
    ]
    with pytest.warns(UserWarning, match="nd2"):
        runs.append(microfacies.features(data, kind="ct", slices=1).attrs)
    note = "Gaps in the slice numbers after 2.png."
    for run in runs:
        assert set(run["failed"]) == {"A/thin.nd2", "tray.jpg"}
        assert f"A/P0/plug: {note}" in run["notes"]
    assert again.specimen_rows[0]["file_notes"] == note
    assert "tray.jpg" in json.loads((tmp_path / "out/run.json").read_text())["skipped"]
    assert microfacies.inspect(data, kind="ct", slices=1).run["failed"] == model.run["failed"]
    embed_unlabelled(Assignment(str(data), None, {"kind": "ct", "slices": 2}), heard := Heard())
    assert all(word in " ".join(heard.messages) for word in (note, "thin.nd2", "tray.jpg"))
