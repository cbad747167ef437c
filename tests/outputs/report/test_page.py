import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reading_reports import Page, grains, sheet_of

import microfacies
from microfacies.outputs.report import cards, plots, words
from microfacies.targets.metrics import score_classes

STORED = Path(__file__).parents[2] / "stored"


def test_an_evaluation_starts_with_its_verdict_and_users_text_stays_text(sections, tmp_path):
    names = ["<script>alert(1)</script>", "=1+1", '"><img src=x>', "{{ 7 * 7 }}", *"abcdefgh"]
    sheet = sheet_of(sections, specimen=names, well="<b>W</b>", depth=range(3000, 3012))
    sheet = sheet.replace({"label": {"Grainstone": "<i>grains</i>"}})
    sheet.loc[0, "label"], sheet.loc[11, "label"] = "Mudstone", "M/W"
    sheet.to_csv(labels := tmp_path / "sheet.csv", index=False)
    results = microfacies.evaluate(sections, tmp_path, labels=labels, folds=3)
    page, figures = Page(tmp_path), results.run["metrics"]["texture"]["specimens"]

    right = np.trace(figures["confusion"])
    assert page.text.index(f"named {right} of 11 unseen") < page.text.index("Confusion matrix")
    assert page.text.count(results.run["grouping"]) >= 4
    for part in ("commonest class", "does not cover", "Referral, per image", "the rule, 55%"):
        assert part in page.text
    for part in ("Reliability", "Within one class", "of 1 got one of the two", "Log by depth"):
        assert part in page.text
    assert words.format_interval(figures["classes"]["Mudstone"]["precision_interval"]) in page.text
    assert names[0] in page.text.partition("The worst mistakes")[2].partition("Log by depth")[0]
    assert len(page.pictures("The rock")) == len(page.cards) == 12

    assert all(name in page.text for name in (*names[:4], "<i>grains</i>", "<b>W</b>"))
    assert "script" not in {tag for tag, _ in page.tags}
    links = [v for _, own in page.tags for k, v in own.items() if k.endswith(("src", "href"))]
    assert all(link.startswith(("data:image/jpeg", "#")) for link in links)
    assert not re.search(r"https?:|@import|url\((?!#)", page.source)
    assert str(sections.parent) not in page.source
    assert "'=1+1" in (tmp_path / "specimens.csv").read_text()


def test_a_prediction_puts_doubt_first_and_gives_unfamiliar_rock_no_class(
    model_path, few, tmp_path
):
    results = microfacies.predict(model_path, few, tmp_path / "out")
    page = Page(tmp_path / "out")
    assert "3 of 5 specimens have an accepted answer" in page.text
    assert results.run["model"]["grouping"] in page.text
    blank, broken, *accepted = page.cards
    assert "it is blank" in blank
    assert not re.search(r"stone|\d%|Evidence", re.sub(r'src="[^"]*"', "", blank))
    assert "broken.jpg" in broken
    assert [card.count("<img") for card in accepted] == [2, 2, 2]  # None of training rock.
    rock, evidence = page.pictures("The rock")[-1], page.pictures("Evidence map")[-1]
    assert rock.size == evidence.size
    assert rock.tobytes() != evidence.tobytes()
    assert "left-out" not in page.source


def test_a_large_run_says_what_it_left_out(model_path, sections, tmp_path, monkeypatch):
    limits = {"MOST_CARDS": 20, "SMALL_RUN": 10, "FULL_CARDS": 2, "PICTURED_CARDS": 5}
    for name, limit in limits.items():
        monkeypatch.setattr(cards, name, limit)
    results = microfacies.predict(model_path, sections, tmp_path, specimens="files")
    page = Page(tmp_path)
    assert (
        "Of 36 specimens, this page has cards for 20, pictures for 5 and evidence maps for 2"
        in page.text
    )
    assert "microfacies review" in page.text
    assert (
        min(results.specimen_rows, key=lambda row: row["confidence"])["specimen"] in page.cards[0]
    )


def test_a_number_gets_a_cross_plot_on_log_axes(sections, tmp_path):
    sheet = sheet_of(sections, k=[*np.geomspace(100, 900, 4), *np.geomspace(0.01, 3, 8)])
    sheet.drop(columns="label").to_csv(labels := tmp_path / "sheet.csv", index=False)
    options = {"labels": labels, "target": "k", "log_target": True, "folds": 3}
    results = microfacies.evaluate(sections, tmp_path / "ev", **options)
    text, figures = Page(tmp_path / "ev").text, results.run["metrics"]["texture"]["specimens"]
    assert f"{figures['r2']:.2f} R²" in text
    assert f"a factor of {words.format_number(10 ** figures['mae'])}" in text
    assert plots.plot_score(results, "texture")[0].x.ticks == pytest.approx(
        10.0 ** np.arange(-2, 4)
    )

    model = microfacies.train(sections, **options)
    results = microfacies.predict(model, sections, tmp_path / "new", specimens="folders")
    row, text = results.specimen_rows[0], Page(tmp_path / "new").text
    assert (
        f"90% interval: {words.format_number(row['lower'])} to {words.format_number(row['upper'])}"
        in text
    )
    assert "estimated log10 k for 12 unseen" in text


def test_nested_methods_are_compared_with_one_card_a_specimen(tmp_path):
    for seed in range(8):
        name, size = [("fine", 1.5), ("coarse", 4)][seed % 2]
        (tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(grains(size, seed)).save(
            tmp_path / "data" / name / f"{'abcdefgh'[seed]}.png"
        )
    microfacies.evaluate(
        tmp_path / "data",
        tmp_path / "out",
        method=["texture", "mlp"],
        nested=True,
        folds=3,
        max_epochs=40,
    )
    page = Page(tmp_path / "out")
    for part in ("counts are of 16 tests", "Methods compared", "mlp: Loss", "Over the nested"):
        assert part in page.text
    assert "If several files show one specimen" in page.text
    assert len(page.cards) == 8
    assert "1 of 2 images" not in page.text


def test_a_mixed_plug_shows_as_mixed(tmp_path):
    def plug(sizes, seed):
        return np.stack([grains(size, seed + z, (96, 96)) for z, size in enumerate(sizes)])

    for seed in range(8):
        name, size = [("fine", 1.5), ("coarse", 4)][seed % 2]
        (tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "data" / name / f"{'abcdefgh'[seed]}.npy", plug([size] * 8, 100 * seed))
    model = microfacies.train(tmp_path / "data", kind="ct", slices=4, folds=2)
    microfacies.predict(model, {"P": plug([1.5] * 6 + [4] * 6, 999)}, tmp_path / "out", slices=12)
    page = Page(tmp_path / "out")
    assert "Mixed: fine + coarse" in page.text
    assert "Beds, by slice: fine 0–5; coarse 6–11" in page.text
    assert page.cards[0].count('class="bed"') == page.cards[0].count("<path fill") == 2


@pytest.mark.parametrize("name", ["texture-1", "cnn-gap-1"])
def test_a_model_of_format_1_on_arrays(name, tmp_path):
    arrays = [np.dstack([grains(0.9, seed)] * 3) for seed in range(2)]
    microfacies.predict(STORED / f"{name}.zip", arrays, tmp_path)
    page = Page(tmp_path)
    assert "from version 0.1" in page.text
    assert len(page.pictures("The rock")) == len(page.pictures("Evidence map")) == 2


def test_only_our_own_report_is_replaced_or_removed(model_path, few, tmp_path):
    out = shutil.copytree(STORED / "texture-1", tmp_path / "out")
    (out / "report.html").write_text("mine")
    results = microfacies.predict(model_path, few, out)
    assert "the report is report-2.html" in results.run["notes"][-1]
    assert Page(out, "report-2.html").cards
    microfacies.predict(model_path, few, out, report=False)
    assert [path.read_text() for path in out.glob("*.html")] == ["mine"]
    (out / "report.html").unlink()
    for report in (True, True, False):
        microfacies.predict(model_path, few, out, report=report)
        assert [path.name for path in out.glob("*.html")] == ["report.html"] * report


def test_the_report_loads_no_heavy_library(model_path, few, tmp_path):
    """A sheet with no depths calls for no log, and so for no matplotlib."""
    (sheet := tmp_path / "sheet.csv").write_text("path,well\na0.jpg,W\nblank.png,W\nbroken.jpg,W")
    code = (
        "import sys, microfacies; *given, sheet = sys.argv[1:]; "
        "microfacies.predict(*given, labels=sheet); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, model_path, few, tmp_path / "out", sheet]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "jinja2" in loaded
    assert not loaded & {"torch", "timm", "sklearn", "scipy", "pandas", "matplotlib"}


def test_class_intervals_are_jeffreys_and_resample_groups():
    from scipy.stats import beta

    truth, predicted = (
        np.repeat([0, 0, 1, 1], [18, 2, 6, 14]),
        np.repeat([0, 1, 0, 1], [18, 2, 6, 14]),
    )
    groups = np.arange(40)
    shares = score_classes("abc", truth, predicted, groups)["classes"]
    for name, wrong in (("recall", 2), ("precision", 6)):
        expected = beta.interval(0.95, 18.5, wrong + 0.5)
        assert shares["a"][f"{name}_interval"] == pytest.approx(expected, abs=0.025)
    assert shares["c"]["recall_interval"] is None
    copies = score_classes("abc", *(each.repeat(5) for each in (truth, predicted, groups)))
    assert copies["classes"]["a"]["f1_interval"] == pytest.approx(shares["a"]["f1_interval"])
