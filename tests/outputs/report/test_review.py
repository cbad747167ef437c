"""The report tells the same story as the tables."""

import re
from collections import Counter

import numpy as np
from reading_reports import Page, sheet_of
from reviewing import decide

import microfacies
from microfacies.api.delivery import update_outputs
from microfacies.fitting.checks import word_findings
from microfacies.outputs.report import cards
from microfacies.outputs.report.review import find_status, rename_classes
from microfacies.record import Run
from microfacies.results.changes import Annotate, Rename, Subject
from microfacies.results.decisions import Decisions
from microfacies.results.history import append_change
from microfacies.results.results import Results


def read_text(markup):
    return " ".join(re.sub("<[^>]*>", " ", markup).split())


def rewrite(folder):
    assert update_outputs(folder) == []
    return Page(folder)


def test_a_reviewed_card_leads_with_the_decision_and_the_counts_follow(model_path, few, tmp_path):
    out = tmp_path / "out"
    rows = microfacies.predict(model_path, few, out).specimen_rows
    assert [row["predicted"] for row in rows[:3]] == ["Grainstone", "Mudstone", "Wackestone"]
    decide(out, "a0.jpg", "Packstone", "Grainstone")
    decide(out, "blank.png", None)
    decide(out, "gone.jpg", "Packstone")
    append_change(out, lambda: Annotate((Subject("a0.jpg"),), "<b>muddy</b>", who="Bo"))
    append_change(out, lambda: Rename("Mudstone", "Wackestone"))
    page = rewrite(out)

    card = read_text(next(card for card in page.cards if "a0.jpg" in card)).partition("a0.jpg")[2]
    assert re.match(
        r" Packstone Reviewed Reviewed: corrected by Ana, [\d-]+ &lt;b&gt;muddy&lt;/b&gt; "
        r"\(note by Bo\) The model: Grainstone",
        card,
    )
    assert "4 of 5 specimens have a reviewed or accepted answer. 1 needs a closer" in page.text
    for part in (
        "0 unfamiliar",
        "Reviewed (2)",
        "Mudstone is now Wackestone",
        "specimens: gone.jpg",
    ):
        assert part in page.text
    assert "Mudstone" not in "".join(page.cards)
    table = microfacies.load_results(out).specimen_rows
    shown = (own["data-answer"] for tag, own in page.tags if tag == "article")
    assert Counter(shown) == Counter(row["answer"] or "" for row in table)
    assert read_text(re.search('<table class="tally">.*?</table>', page.source, re.S)[0]) == (
        "Class Answers Reviewed Accepted Wackestone 2 0 2 Grainstone 0 0 0 "
        "Packstone 1 1 0 Not recognisable – 1 0"
    )


def test_an_evaluation_lists_changed_labels_and_keeps_its_scores(sections, tmp_path, monkeypatch):
    sheet = sheet_of(sections, specimen=list("abcdefghijkl"))
    sheet.loc[0, "label"], sheet.loc[11, "label"] = "Mudstone", "Rudstone"
    sheet.to_csv(labels := tmp_path / "sheet.csv", index=False)
    run = microfacies.evaluate(sections, out := tmp_path / "out", labels=labels, folds=3).run
    assert [each["specimen"] for each in run["checks"]["disputed"] if each["firm"]] == ["a"]
    assert list(run["left_out"]) == ["l"]
    before = Page(out)
    assert "Check these labels" in before.text
    for name, label in (("a", "Grainstone"), ("b", "Grainstone"), ("l", "Wackestone")):
        decide(out, name, label)
    monkeypatch.setattr(cards, "MOST_CARDS", 2)
    after = rewrite(out)

    assert read_text(re.search('<section id="changed">.*?</section>', after.source, re.S)[0]) == (
        "Labels changed in review (2) Specimen Was Now By Note "
        "a Mudstone Grainstone Ana l Rudstone Wackestone Ana"
    )
    assert "Check these labels" not in after.text
    assert sum("<em>Reviewed</em>" in card for card in after.cards) == 2
    for scores in ("The model named.*?correctly", "Class by class.*The worst mistakes"):
        assert re.search(scores, after.text)[0] == re.search(scores, before.text)[0]


def test_merged_classes_add_up_and_are_no_mixture():
    row = {"predicted": "A", "confidence": 0.5, "second": "B", "p_A": 0.5, "p_B": 0.25, "p_C": 0.25}
    row |= {"mixed": "A + B", "beds": "A 0–4; B 5–9"}

    def rename(new):
        decisions = Decisions([Rename("B", new, revision=1)])
        found = rename_classes(row, Results(Run(classes=list("ABC")), decisions=decisions))
        return found["confidence"], found["mixed"], found["beds"], "p_B" in found

    assert rename("A") == (0.75, None, None, False)
    assert rename("D") == (0.5, "A + D", "A 0–4; D 5–9", False)


def test_an_accepted_class_that_is_no_longer_in_use_needs_review():
    row = {"status": "accepted", "answer": None, "answer_source": None}
    assert find_status(row | {"confidence": 0.9}) == "review"
    assert find_status(row | {"label": "<0.01"}) == "accepted"


def test_a_note_rounds_its_numbers():
    dispute = {"specimen": "a", "label": "0.036546004953905", "predicted": np.pi, "firm": True}
    (note,) = word_findings({"disputed": [dispute], "duplicates": [], "shortcuts": []})
    assert "a (0.03655, but looks like 3.142)" in note
