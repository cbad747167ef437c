"""In a browser: the grid, finding a specimen, and small screens."""

import os
import re

from playwright.sync_api import expect
from reviewing import Tab, decisions_in, serving, session_of, settle

SELECTED = '.tile[aria-selected="true"] bdi'
#: The texts that overflow their boxes, or the screen.
_CUT = """() => [...document.querySelectorAll("button, #reason, .answer > span")]
  .filter((each) => each.offsetParent && !each.closest("#strip"))
  .filter((each) => each.scrollWidth > each.clientWidth + 1
    || each.scrollHeight > each.clientHeight + 1
    || each.getBoundingClientRect().right > innerWidth)
  .map((each) => each.textContent)"""


def test_groups_are_labelled_at_once_without_their_odd_ones(visit, lab, tmp_path):
    (data, sheet, truth), names = lab, sorted(set(lab[2].values()))
    session = session_of(data, tmp_path / "labelling", sheet)

    def read_labels():
        return {session.cards[at].name: label for at, label in session.list_labels().items()}

    with serving(session) as address:
        page = visit(address)
        page.locator("#class-name").press_sequentially("\n".join(names))
        page.click("#classes-grid")
        expect(page.locator(".tile img[src]").first).to_be_visible()
        odd, *group = page.locator(SELECTED).all_text_contents()
        page.locator(SELECTED).first.click()
        page.keyboard.press("1")
        expect(page.locator("#count")).to_have_text(f"{len(group)} of 12 labelled")
        settle(page)
        assert read_labels() == dict.fromkeys(group, names[0])
        offered = page.locator(SELECTED).all_text_contents()
        assert offered
        assert not {odd, *group} & set(offered)

        # A click outside the offered group drops that group.
        page.get_by_role("option").get_by_text(odd, exact=True).click()
        expect(page.locator(SELECTED)).to_have_text([odd])
        page.keyboard.press("u")
        expect(page.locator("#count")).to_have_text("0 of 12 labelled")
        expect(page.locator(SELECTED)).to_have_count(len(group))

        page.keyboard.press("l")
        expect(page.locator("#grid h3")).to_contain_text("Most like")
        expect(page.locator(SELECTED)).to_have_count(1)
        page.keyboard.press("Shift+ArrowRight")
        expect(page.locator(SELECTED)).to_have_count(2)
        one, other = page.locator(SELECTED).all_text_contents()
        assert truth[one] == truth[other]
        page.keyboard.press("2")
        expect(page.locator("#selection-count")).to_have_text("Nothing selected")
        assert read_labels() == dict.fromkeys([one, other], names[1])
        page.keyboard.press("o")
        expect(page.locator("#name")).to_have_text(other)


def test_finding_specimens_in_the_queue_and_accepting_a_group_of_results(visit, results, lab):
    for file in (lab[0] / "TS-7").iterdir():
        os.utime(file, (1e9, 1e9))
    with serving(session_of(results)) as address:
        page, by_depth = visit(address), list(lab[2])
        names, shown = page.locator(".row bdi"), page.locator("#name")
        page.select_option("#filter-order", "time")
        expect(shown).to_have_text("TS-7")
        page.select_option("#filter-order", "depth")
        expect(names).to_have_text(by_depth[::2] + by_depth[1::2])
        page.select_option("#filter-order", "name")
        page.keyboard.type("/ts-1")
        found = [name for name in ("TS-1", "TS-10", "TS-11") if name in by_depth]
        expect(names).to_have_text(found)
        page.fill("#filter-name", "")
        page.focus("#filter-order")
        page.keyboard.press("Tab")
        expect(page.locator("#queue")).to_be_focused()
        for key in ("End", "ArrowUp"):
            page.keyboard.press(key)
        expect(shown).to_have_text(names.all_text_contents()[-2])

        page.select_option("#filter-order", "")
        page.click("#to-grid")
        group = page.get_by_role("group", name=re.compile("^Grainstone")).first
        group.locator("h3 button").click()
        expect(page.locator("#accept-text")).to_have_text("Accept Grainstone")
        page.keyboard.press("Enter")
        expect(group.locator(".tag").first).to_have_text("Accepted")
        assert set(decisions_in(results)) == set(group.locator("bdi").all_text_contents())


def test_small_screens_show_the_picture_and_keep_long_names_apart(visit, results):
    with serving(session_of(results)) as address:
        for old, end in (("Mudstone", "ooids"), ("Wackestone", "forams")):
            Tab(address).change(
                "classes", rename=[old, f"Bioclastic peloidal packstone with {end}"]
            )
        page = visit(address)
        for width, height in ((1024, 600), (390, 844)):
            page.set_viewport_size({"width": width, "height": height})
            expect(page.locator("#picture")).to_be_in_viewport(ratio=1)
            expect(page.locator("#accept")).to_be_in_viewport(ratio=1)
            assert min(page.locator("#stage").bounding_box()[s] for s in ("width", "height")) > 280
            assert page.evaluate(_CUT) == []
            assert {"Bioc… ooids", "Bioc… forams"} <= set(
                page.locator(".answer > span").all_inner_texts()
            )
            page.click("#to-grid")
            expect(page.locator(".tile img[src]").first).to_be_in_viewport(ratio=1)
            assert page.evaluate("document.documentElement.scrollWidth") == width
            page.click("#to-queue")
