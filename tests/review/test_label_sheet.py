"""The label sheet must mean to `train` what it meant on the page."""

import csv

from hypothesis import given, settings
from hypothesis import strategies as st

from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.specimen import Source
from microfacies.readers.ct.scan import Hints
from microfacies.results.changes import Annotate, Decide, Subject
from microfacies.results.decisions import Decisions
from microfacies.review.cards import Card, Headings
from microfacies.review.label_sheet import write_sheet

texts = st.tuples(
    st.sampled_from(["", "=", "-", "+", "@", "'"]), st.text('aé,;"<(', max_size=4)
).map(lambda parts: f"{parts[0]}x{parts[1]}")


def card(name, *paths, **rest):
    return Card(name, [{"path": path} for path in paths or [name]], **rest)


def decided(name, label, note=""):
    return Decide((Subject(name),), label, who="=Ana"), Annotate((Subject(name),), note)


def read_back(folder, cards, entries, source=lambda path: None, depth_header=None):
    for path in (folder / "data" / path for each in cards for path in each.paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    sheet = folder / "labels.csv"
    headings = Headings({"depth": depth_header} if depth_header else {})
    decisions = Decisions(sum(entries, ()), {each.name: "" for each in cards})
    write_sheet(sheet, cards, decisions, source, headings)
    return build_catalog(folder / "data", sheet, Layout("thin-section"), True).specimens


@settings(max_examples=25)
@given(texts, texts, texts)
def test_any_text_comes_back_and_is_never_a_formula(tmp_path_factory, name, label, well):
    folder = tmp_path_factory.mktemp("sheet")
    files = ["-a.jpg", "=1+1.jpg"]
    cards = [card(name, *files, facts={"well": well, "depth": "-12.5"})]
    (found,) = read_back(folder, cards, [decided(name, label, "=2+2\nmore")])
    assert (found.name, found.label, [s.name for s in found.sources]) == (name, label, files)
    assert (
        found.facts.items() >= {"well": well, "depth": "-12.5", "review_note": "=2+2\nmore"}.items()
    )
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-12.5"}


def test_a_decision_wins_over_a_given_label_and_untouched_specimens_stay_out(tmp_path):
    cards = [card(f"{n}.jpg", given="Old" if n < 3 else None) for n in range(4)]
    found = read_back(tmp_path, cards, [decided("0.jpg", "New"), decided("1.jpg", None)])
    assert {s.name: s.label for s in found} == {"0.jpg": "New", "1.jpg": None, "2.jpg": "Old"}


def test_loose_files_are_not_declared_to_be_separate_specimens(tmp_path):
    cards = [card("A/s_1_10X.jpg", given="A"), card("A/TS", "A/TS/1.jpg", "A/TS/2.jpg", given="A")]
    found = [(s.name, s.named, len(s.sources)) for s in read_back(tmp_path, cards, [])]
    assert found == [("A/s_1_10X.jpg", False, 1), ("A/TS", True, 2)]


def test_columns_keep_their_meaning(tmp_path):
    def source(path):
        size, light = {"1.jpg": (2.5, "plane"), "2.jpg": (10, "crossed")}[path]
        return Source(path, tmp_path, size, Hints((3, 4, 5)), light)

    facts = {"Label": "another scheme", "depth": "7", "light": "ppl; xpl"}
    cards = [card("TS", "1.jpg", "2.jpg", given="A", facts=facts)]
    (found,) = read_back(tmp_path, cards, [], source, "MD (ft)")
    assert (found.label, found.facts["sheet_Label"], found.facts["MD (ft)"]) == (
        "A",
        "another scheme",
        "7",
    )
    assert [(s.pixel_size_um, s.light) for s in found.sources] == [(2.5, "plane"), (10, "crossed")]
    assert found.sources[0].hints.raw_shape == (3, 4, 5)
