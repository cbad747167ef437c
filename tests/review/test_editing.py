"""Whatever a reviewer does, every output tells the same story."""

import csv
import random
import re
import shutil
from contextlib import ExitStack

import lasio
import openpyxl
import pytest
from reviewing import Tab, serving, session_of

import microfacies

CLASSES = ["Mudstone", "Wackestone", "Grainstone"]


class Lab:
    """Eight fields, their results and the page, beside a plain account of what should stand."""

    def __init__(self, sections, model_path, root):
        self.model, self.data, self.folder = model_path, root / "rock", root / "results"
        self.data.mkdir()
        self.paths = [f"{n}.jpg" for n in range(8)]
        for path, field in zip(
            self.paths, sorted(sections.glob("*/*/field-1.jpg"))[2:], strict=False
        ):
            shutil.copy(field, self.data / path)
        self.stack = ExitStack()
        #: After each change that stands: the labels by field, and what each class is called.
        self.past = [({}, {name: name for name in CLASSES})]
        self.predict()

    def predict(self):
        self.stack.close()
        rows = [f"{path},A-1,{n},{'Mudstone' * (n == 7)}" for n, path in enumerate(self.paths)]
        (sheet := self.data.with_suffix(".csv")).write_text(
            "\n".join(["path,well,Depth (m),label", *rows])
        )
        self.rows = microfacies.predict(
            self.model, self.data, self.folder, labels=sheet
        ).specimen_rows
        if (kept := self.folder / "labels.csv").exists():  # Before any page can mend it.
            sheet = {row["path"]: row["label"] or None for row in read(kept)}
            assert sheet == {self.paths[n]: label for n, label in self.expect()[0].items()}
        self.restart()

    def restart(self):
        self.stack.close()
        self.tab = Tab(self.stack.enter_context(serving(session_of(self.folder))))
        self.numbers = {each["name"]: each["number"] for each in self.tab.collection["specimens"]}

    def decide(self, label, *fields):
        self.tab.decide(label, *(self.numbers[self.paths[n]] for n in fields)).raise_for_status()
        labels, names = self.past[-1]
        self.past.append((labels | dict.fromkeys(fields, label), names))

    def rename(self, old, new):
        self.tab.change("classes", rename=[old, new]).raise_for_status()
        self.past.append(
            tuple({k: new if v == old else v for k, v in part.items()} for part in self.past[-1])
        )

    def undo(self):
        assert self.tab.change("undo").is_success == (len(self.past) > 1)
        del self.past[max(1, len(self.past) - 1) :]

    def move(self, field, path):
        (self.data / path).parent.mkdir()
        (self.data / self.paths[field]).rename(self.data / path)
        self.paths[field] = path
        self.predict()

    def expect(self):
        labels, names = self.past[-1]
        rows = {row["specimen"]: row for row in self.rows}
        rows = [rows[path] for path in self.paths]
        own = [names[r["predicted"]] if r["status"] == "accepted" else None for r in rows]
        given = {7: names["Mudstone"]} | labels
        return given, [given.get(n, own[n]) or "" for n in range(8)]


@pytest.fixture
def lab(sections, model_path, tmp_path):
    lab = Lab(sections, model_path, tmp_path)
    with lab.stack:
        yield lab


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def check_agreement(lab, logs):
    frame = microfacies.export(
        lab.folder, [logs / f"log.{kind}" for kind in ("las", "csv", "xlsx")]
    )
    lab.restart()
    labels, answers = lab.expect()
    table = {row["specimen"]: row["answer"] for row in read(lab.folder / "specimens.csv")}
    loaded = {
        r["specimen"]: r["answer"] or "" for r in microfacies.load_results(lab.folder).specimen_rows
    }
    assert table == loaded == dict(zip(lab.paths, answers, strict=True))
    las = lasio.read(logs / "log.las")
    codes = las.df().query("SPECIMENS > 0")["FACIES"].fillna(0).astype(int)
    workbook = list(openpyxl.load_workbook(logs / "log.xlsx").worksheets[0].values)
    assert [las.params[f"FACIES_{code}"].descr if code else "" for code in codes] == answers
    assert [row[workbook[0].index("facies")] or "" for row in workbook[1:]] == answers
    assert [row["facies"] for row in read(logs / "log.csv")] == answers
    assert set(frame.attrs["legend"]) == set(lab.past[-1][1].values())
    (logs / "labels.csv").write_bytes(lab.tab.get("/api/sheet").content)
    sheet = {row["path"]: row["label"] or None for row in read(logs / "labels.csv")}
    assert sheet == {lab.paths[n]: label for n, label in labels.items()}
    report = (lab.folder / "report.html").read_text(encoding="utf-8")
    cards = re.findall(r'data-answer="(.*?)".*?<h4>(.*?)</h4>\s*<p><b>(.*?)</b>', report, re.DOTALL)
    assert {path: answer for answer, path, _ in cards} == table
    assert all(lead == answer for answer, path, lead in cards if answer and path != lab.paths[7])


@pytest.mark.parametrize("seed", range(2))
def test_after_any_sequence_the_table_the_report_the_sheet_and_the_logs_agree(lab, seed, tmp_path):
    draw = random.Random(seed)
    acts = (
        ["decide"] * 9
        + ["undo"] * 4
        + ["rename"] * 3
        + ["merge", "move", "move", "restart", "predict"]
    )
    for step, act in enumerate(draw.sample(acts, len(acts))):
        classes = sorted(set(lab.past[-1][1].values()))
        if act == "decide":
            lab.decide(draw.choice([*classes, None]), *draw.sample(range(8), draw.randint(1, 2)))
        elif act == "rename":
            lab.rename(draw.choice(classes), f"Facies{step}x")
        elif act == "merge":
            lab.rename(*draw.sample(classes, 2))
        elif act == "move":
            lab.move(draw.randrange(8), f"box{step}/field{step}.jpg")
        else:
            getattr(lab, act)()
        if step % 7 == 6:
            check_agreement(lab, tmp_path)


def test_digit_keys_never_shift(lab):
    def keys(**change):
        news = lab.tab.change("classes", **change).raise_for_status().json()
        return {each["key"]: each["name"] for each in news["classes"]}

    keys(add=["Rudstone", "Oolite"])
    assert keys(remove="Rudstone")["5"] == "Oolite"
    assert keys(rename=["Oolite", "oolite"])["5"] == "oolite"
    merged = {"2": "Wackestone", "3": "Grainstone", "5": "oolite"}
    assert keys(rename=["Mudstone", "wackestone"]) == merged
    lab.past[-1][1]["Mudstone"] = "Wackestone"
    lab.predict()
    assert keys(add=["Chalk"]) == merged | {"1": "Chalk"}
    lab.tab.change("undo").raise_for_status()
    assert keys(add=[]) == merged | {"1": "Chalk", "4": "Mudstone"}


def test_undo_takes_back_only_ones_own_change(lab):
    lab.decide("Mudstone", 0)
    assert "Bo has no change" in lab.tab.change("undo", who="Bo").json()["error"]
    lab.tab.decide("Grainstone", 0, who="Bo").raise_for_status()
    assert "since been changed by Bo" in lab.tab.change("undo").json()["error"]
    (state,) = lab.tab.change("undo", who="Bo").json()["states"]
    assert (state["label"], state["decision"]["who"]) == ("Mudstone", "Ana")


def test_undo_goes_on_past_what_a_colleague_has_built_on(lab):
    lab.decide("Mudstone", 0)
    lab.rename("Wackestone", "Wacke")
    lab.tab.decide("Wacke", 1, who="Bo").raise_for_status()
    assert "since been used by Bo" in lab.tab.change("undo").json()["error"]
    assert lab.tab.change("undo").json()["undone"]["numbers"] == [0]


def test_a_mixture_is_an_answer_but_no_class_to_train_on(lab):
    lab.tab.decide("Mudstone + Grainstone", 0, mixed=True).raise_for_status()
    assert len(lab.tab.news()["classes"]) == 3
    lab.stack.close()
    assert microfacies.export(lab.folder)["facies"][0] == "Mudstone + Grainstone"
    row = read(lab.folder / "labels.csv")[0]
    assert (row["label"], row["review_mixture"]) == ("", "Mudstone + Grainstone")


def test_a_table_that_was_edited_is_left_alone(lab):
    (table := lab.folder / "specimens.csv").write_text("mine")
    lab.decide("Grainstone", 0)
    with pytest.warns(UserWarning, match="answers are in specimens-2.csv"):
        microfacies.export(lab.folder)
    assert table.read_text() == "mine"
    assert read(lab.folder / "specimens-2.csv")[0]["answer_source"] == "review"
