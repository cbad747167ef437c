"""The page in a real browser."""

import re
import shutil
import sys
import threading

import lasio
import pytest
from playwright.sync_api import expect
from reviewing import (
    MARKUP,
    Tab,
    command,
    decisions_in,
    download,
    press,
    serving,
    session_of,
    settle,
)

import microfacies
from microfacies.review.learner import Learner
from microfacies.synthetic.files import Order, write_plug

DIGITS = {"Mudstone": "1", "Wackestone": "2", "Grainstone": "4"}


def test_from_no_labels_to_a_model_and_a_log(visit, lab, tmp_path):
    (data, sheet, truth), folder = lab, tmp_path / "labelling"
    with serving(session_of(data, folder, sheet)) as address:
        page = visit(address)
        page.locator("#presets button").first.click()
        expect(page.locator("#class-list .class")).to_have_count(8)
        page.click("#classes-done")
        expect(page.locator("#save")).to_be_disabled()
        named = [press(page, DIGITS[truth[page.text_content("#name")]]) for _ in range(10)]
        expect(page.locator("#score-text")).to_contain_text(re.compile("On 10 .*not a random"))
        expect(page.locator("#examples img[src]")).to_have_count(3)
        expect(page.locator("#status")).to_have_text("Provisional")
        page.click("#save")
        expect(page.locator("#saved")).to_contain_text("from 10 specimens, is saved")
        shown = page.text_content("#name")
        rows = microfacies.load_results(folder).specimen_rows
        (status,) = (row["status"] for row in rows if row["specimen"] == shown)
        expect(page.locator("#status")).to_have_class(f"tag {status}")
        expect(page.locator("#outdated")).to_be_hidden()
        press(page, "x")
        expect(page.locator("#outdated")).to_be_visible()
        expect(page.locator("#saved")).to_be_visible()
        press(page, "u")
        expect(page.locator("#outdated")).to_be_hidden()
        page.click("#export")
        labels = shutil.copy(download(page, "#download-sheet"), tmp_path / "downloaded.csv")
        page.select_option("[name=format]", "csv")
        assert download(page, "#download-log").read_text().count(",review") >= 10
        page.close()

    taught = {name: truth[name] for name in named}
    for model in (
        microfacies.load_model(folder / "review.model"),
        microfacies.train(data, labels=labels),
    ):
        assert {each.name: each.label for each in model.training} == taught
    assert labels.read_bytes() == (folder / "labels.csv").read_bytes()
    microfacies.export(folder, tmp_path / "log.las")
    assert 1000 in lasio.read(tmp_path / "log_A.las").index
    resumed = session_of(folder)
    assert (resumed.mode, len(resumed.list_labels()), resumed.advice.score["count"]) == (
        "labelling",
        10,
        10,
    )


def test_correcting_undoing_and_reloading(visit, results):
    with serving(session_of(results)) as address:
        page = visit(address)
        page.keyboard.press("n")
        page.keyboard.type("1 sxu")  # Each of these is also a key of the page.
        page.keyboard.press("Enter")
        accepted = press(page, "Enter")
        page.keyboard.press("c")
        page.fill("#class-name", MARKUP)
        page.click("#classes-done")
        expect(page.locator("#classes button").last).to_have_text(f"4{MARKUP}")
        corrected, blank, skipped, undone = (press(page, key) for key in "4xs1")
        shown = page.text_content("#name")

        page.reload()
        expect(page.locator("#count")).to_have_text("4 of 12 decided")
        expect(page.locator("#name")).to_have_text(shown)
        page.keyboard.press("u")
        expect(page.locator("#count")).to_have_text("3 of 12 decided")
        expect(page.locator("#name")).to_have_text(undone)

        page.select_option("#filter-status", "corrected")
        expect(page.locator("#standing")).to_contain_text(f"Corrected to {MARKUP}By Ana")
        page.select_option("#filter-status", "all")
        page.select_option("#filter-well", "A")
        expect(page.locator(".row")).to_have_count(6)
        expect(page.locator(".row bdi", has_text=MARKUP)).to_have_count(1)
        page.select_option("#filter-class", MARKUP)
        page.select_option("#filter-well", "")
        expect(page.locator(".row bdi")).to_have_text([corrected])
        assert page.title() == "results – microfacies"
        page.close()
    standing = microfacies.load_results(results).decisions.standing
    found = {name: (s.decision.action, s.note) for name, s in standing.items() if s.decision}
    assert found == {
        accepted: ("accepted", "1 sxu"),
        corrected: ("corrected", ""),
        blank: ("unrecognisable", ""),
    }
    assert skipped not in found


def test_a_second_tab_is_told_before_it_replaces_a_decision(visit, results):
    with serving(session_of(results)) as address:
        one, other = visit(address), visit(address)
        name = press(one, "1")
        other.keyboard.type("22")
        expect(other.locator("#alert")).to_contain_text("was changed meanwhile by Ana")
        expect(other.locator("#standing")).to_contain_text("Mudstone")
        assert decisions_in(results)[name].label == "Mudstone"
        other.keyboard.press("Escape")
        press(other, "2")
        one.keyboard.press("u")
        expect(one.locator("#alert")).to_contain_text("Not undone")
    assert decisions_in(results)[name].label == "Wackestone"


@pytest.mark.skipif(sys.platform != "linux", reason="The disk is filled by Linux's prlimit")
def test_a_full_disk_a_moved_image_and_a_stopped_command_show_on_the_page(visit, results, lab):
    import resource

    with command(results) as (process, address):
        page = visit(address)
        first = press(page, "1")
        usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        settle(page)
        page.keyboard.press("2")
        expect(page.locator("#alert")).to_contain_text(re.compile("Not stored.*Free some space"))
        expect(page.locator("#stored")).to_have_text("The last change is not stored")
        assert list(decisions_in(results)) == [first]
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
        second = press(page, "2")

        lab[0].rename(lab[0].with_name("moved"))
        page.keyboard.press("z")
        expect(page.locator("#stage-text")).to_contain_text("field-1.jpg")
        third = press(page, "x")
    settle(page)
    page.keyboard.press("1")
    expect(page.locator("#alert")).to_contain_text("not answering")
    assert list(decisions_in(results)) == [first, second, third]


def test_a_scan_has_a_slider_and_keys_do_not_wait_for_a_refit(visit, tmp_path, monkeypatch):
    for seed in range(3):
        write_plug(Order(tmp_path / "scans" / f"P{seed}", "Spherulite", seed), (12, 96, 96))
    session, release = session_of(tmp_path / "scans", tmp_path / "out", slices=4), threading.Event()
    learn = Learner.learn
    monkeypatch.setattr(Learner, "learn", lambda *given: release.wait(60) and learn(*given))
    with serving(session) as address:
        Tab(address).change("classes", add=["A", "B"])
        page = visit(address)
        expect(page.locator("#slider-title")).to_have_text("Slice 3 of 4")
        middle = page.locator("#picture[src]").get_attribute("src")
        page.locator("#slider").fill("0")
        expect(page.locator("#picture")).not_to_have_attribute("src", middle)
        page.keyboard.press("z")
        expect(page.locator("#zoom-fit")).to_have_text("3.0×")
        for key in "12":
            press(page, key)
        expect(page.locator("#accept")).to_be_disabled()
        release.set()
        expect(page.locator("#accept")).to_be_enabled()
