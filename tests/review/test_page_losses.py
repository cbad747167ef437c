"""In a browser: nothing is decided unseen, signed in another's name, or lost without a word."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

import lasio
from playwright.sync_api import expect
from reviewing import Tab, decide, decisions_in, download, press, serving, session_of, settle

import microfacies
from microfacies.errors import MicrofaciesError
from microfacies.review import labelling

#: A second press of 1 at the instant that the next specimen's name appears.
_BOUNCE = """() => new MutationObserver((_, watcher) => {
  watcher.disconnect();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
}).observe(document.getElementById("name"), { childList: true })"""


def test_a_double_click_or_a_held_or_bounced_key_decides_one_specimen(visit, results):
    with serving(session_of(results)) as address:
        page = visit(address)
        count = page.locator("#count")
        page.dblclick("#accept", delay=40)
        expect(count).to_have_text("1 of 12 decided")
        settle(page)
        page.mouse.down(click_count=2)  # The second half of a slow double click.
        page.mouse.up(click_count=2)
        for _ in range(2):
            settle(page)
            page.keyboard.down("Enter")
        page.keyboard.up("Enter")
        settle(page)
        expect(count).to_have_text("2 of 12 decided")
        page.evaluate(_BOUNCE)
        press(page, "1")
        expect(page.locator("#last")).to_contain_text("ignored")
        settle(page)
    assert len(decisions_in(results)) == 3


def test_a_tab_keeps_its_name_over_a_restart_and_undoes_only_its_own(visit, results):
    with serving(session_of(results)) as address:
        page = visit(address)
        assert page.request.get(address.partition("?")[0]).status == 403
        expect(page.locator("#picture")).to_have_attribute("src", re.compile("blob:"))
        page.fill("#note", "stylolite")
        page.keyboard.press("Enter")
        expect(page.locator("#note-by")).to_have_text("Note by Ana")
        noted = page.text_content("#name")
    with serving(session_of(results, reviewer="Bo"), urlsplit(address).port) as address:
        page.wait_for_event("load")
        expect(page.locator("#name")).to_have_text(noted)
        expect(page.locator("#who-name")).to_have_text("Ana")
        page.click("#who")
        page.keyboard.type("Chen\n")
        expect(page.locator("#undo")).to_be_disabled()
        press(page, "1")
        press(page, "b")
        expect(page.locator("#standing")).to_contain_text("By Chen")
        expect(page.locator("#note-by")).to_have_text("Note by Ana")
        page.keyboard.type("uu")
        expect(page.locator("#last")).to_have_text("Chen has nothing to undo.")
        expect(page.locator("#note")).to_have_value("stylolite")
        expect(visit(address).locator("#who-name")).to_have_text("Bo")
    assert decisions_in(results) == {}


def test_a_refused_note_is_not_called_stored(visit, results):
    session = session_of(results)
    with serving(session) as address:
        page = visit(address)
        name = page.text_content("#name")
        page.fill("#note", "mine")
        Tab(address, "Bo").change("note", number=session.numbers[name], seen=0, note="theirs")
        page.keyboard.press("Enter")
        expect(page.locator("#alert")).to_contain_text("changed meanwhile by Bo")
        press(page, "s")
        press(page, "1")
        expect(page.locator("#stored")).to_have_text(f"Not stored: the note on {name}")
        page.fill("#filter-name", name)
        page.locator(".row", has=page.get_by_text(name, exact=True)).click()
        expect(page.locator("#note")).to_have_value("mine")
        page.keyboard.type("n\n")
        expect(page.locator("#stored")).to_have_text("✓ Every change is stored")
    assert microfacies.load_results(results).decisions.standing[name].note == "mine"


def test_failed_saves_warnings_and_lost_matches_stay_in_view(visit, lab, tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise MicrofaciesError("The disk is full.")

    monkeypatch.setattr(labelling, "train", fail)
    folder = tmp_path / "labelling"
    with serving(session_of(lab[0], folder, specimens="folders")) as address:
        tab = Tab(address)
        tab.change("classes", add=["A", "B"])
        tab.decide("A", 0, 1)
        tab.decide("B", 2)
    gone = tab.collection["specimens"][0]["name"]
    (lab[0] / gone).rename(tmp_path / "gone")
    with serving(session := session_of(folder)) as address:
        page = visit(address)
        page.click("#unmatched-title")
        expect(page.locator("#unmatched li")).to_have_text(re.compile(rf"{gone} \(A\)\. Not among"))
        page.click("#save")
        expect(page.locator("#problems")).to_contain_text("The disk is full.")
        press(page, "1")
        expect(page.locator("#stored")).to_contain_text("Every change")
        expect(page.locator("#problems")).to_contain_text("The disk is full.")
        session.saved = {"count": 2, "text": "Saved.", "worked": True, "warnings": ["Check TS-4."]}
        press(page, "2")
        expect(page.locator("#saved li")).to_have_text(["Check TS-4."])
        page.keyboard.press("Escape")
        expect(page.locator("#saved")).to_be_hidden()


def test_merged_classes_keep_their_keys_free_their_filter_and_can_be_undone(visit, results):
    with serving(session_of(results)) as address:
        page = visit(address)
        buttons, chosen = page.locator("#classes button"), page.locator("#filter-class")
        name = press(page, "1")
        page.select_option("#filter-class", "Mudstone")
        page.keyboard.press("c")
        page.get_by_label("Name of Mudstone").fill("Micrite")
        page.keyboard.press("Enter")
        expect(buttons).to_have_text(["1Micrite", "2Wackestone", "3Grainstone"])
        expect(chosen).to_have_value("Micrite")
        expect(page.locator("#accept-text")).to_have_text("Accept Micrite")
        page.get_by_label("Merge Micrite into").select_option("Wackestone")
        expect(buttons).to_have_text(["2Wackestone", "3Grainstone"])
        assert decisions_in(results)[name].label == "Wackestone"
        page.click("#classes-undo")
        expect(buttons).to_have_count(3)
        assert decisions_in(results)[name].label == "Micrite"

        page.fill("#class-name", "Typo")
        page.click("#classes-done")
        page.select_option("#filter-class", "Typo")
        expect(page.locator(".row")).to_have_count(0)
        page.keyboard.press("c")
        page.get_by_label("Remove Typo").click()
        expect(chosen).to_have_value("")
        expect(page.locator(".row")).to_have_count(11)
        expect(page.locator("#name")).to_be_visible()


def test_an_evaluation_leads_with_disputes_and_enter_keeps_the_label(visit, lab, tmp_path):
    data, sheet, truth = lab
    labels = truth | {"TS-3": "Grainstone", "TS-8": "Mudstone"}
    assert labels["TS-3"] != truth["TS-3"]
    assert labels["TS-8"] != truth["TS-8"]
    head, *lines = sheet.read_text().splitlines()
    rows = (f"{line},{label}" for line, label in zip(lines, labels.values(), strict=True))
    sheet.write_text("\n".join([f"{head},label", *rows]))
    microfacies.evaluate(data, tmp_path / "scores", labels=sheet, folds=3, report=False)
    with serving(session_of(tmp_path / "scores")) as address:
        page = visit(address)
        expect(page.locator(".row .tag").first).to_have_text("Disputed")
        expect(page.locator("#accept-text")).to_contain_text("Keep my label")
        kept = press(page, "Enter")
        expect(page.locator("#reason")).to_contain_text("but the model says")
        changed = press(page, "a")
        page.select_option("#filter-status", "changed")
        expect(page.locator(".row bdi")).to_have_text([changed])
        expect(page.locator("#standing")).to_contain_text(f"Changed from {labels[changed]} to")
    found = decisions_in(tmp_path / "scores")
    assert (found[kept].action, found[kept].label) == ("kept", labels[kept])
    assert found[changed].previous == labels[changed] != found[changed].label


def test_a_mixture_is_accepted_and_unfamiliar_rock_is_listed_without_a_class(visit, results):
    session = session_of(results)
    guesses, (first, second, *_) = list(session.advice.guesses), session.advice.order
    guesses[first] |= {"status": "review", "mixed": "Mudstone + Grainstone"}
    guesses[second] |= {"status": "unfamiliar", "mixed": None}
    session.advice = replace(session.advice, guesses=guesses)
    with serving(session) as address:
        page = visit(address)
        expect(page.locator(f"#row-{second} .answer")).to_have_text("No answer")
        page.click("#accept-mixture")
        expect(page.locator("#last")).to_contain_text("mixture: Mudstone + Grainstone")
        expect(page.locator("#accept-mixture")).to_be_hidden()
        expect(page.locator("#classes button")).to_have_count(3)
    assert [each.action for each in decisions_in(results).values()] == ["mixed"]


def test_what_a_log_lacks_is_asked_for_in_fields(visit, lab, model_path, tmp_path):
    data, sheet, _ = lab
    sheet.write_text(sheet.read_text().replace("Well,Depth (m)", "Box,Level"))
    microfacies.predict(model_path, data, tmp_path / "results", labels=sheet, report=False)
    decide(tmp_path / "results", "TS-3", "Mudstone")
    with serving(session_of(tmp_path / "results")) as address:
        page = visit(address)
        page.click("#export")
        page.click("#download-log")
        expect(page.locator("[name=depth_column]")).to_be_focused()
        page.select_option("[name=depth_column]", "Level")
        page.click("#download-log")
        expect(page.locator("#log-form [aria-invalid=true]")).to_have_count(2)
        assert "--" not in page.text_content("#export-error")
        page.fill("[name=well]", "A-1")
        page.select_option("[name=unit]", "ft")
        assert lasio.read(download(page, "#download-log").read_text()).well.WELL.value == "A-1"
