import errno
import io
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Event

import httpx
import pytest
from PIL import Image
from reviewing import Tab, command, decide, decisions_in, serving, session_of

import microfacies
from microfacies.errors import MicrofaciesError
from microfacies.record import TargetRecord
from microfacies.results.history import read_history
from microfacies.results.store import store_results
from microfacies.review import session as session_module
from microfacies.review.guards import Tokens
from microfacies.review.serving import listen, serve


@pytest.fixture(scope="module")
def predicted(sections, model_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("predicted")
    microfacies.predict(model_path, sections, folder, specimens="folders", report=False)
    return folder


@pytest.fixture
def folder(predicted, tmp_path):
    return shutil.copytree(predicted, tmp_path / "results")


@pytest.fixture(scope="module")
def tab(predicted):
    """For requests that must change nothing."""
    with serving(session_of(predicted)) as address:
        yield Tab(address)
    assert read_history(predicted) == []
    assert not (predicted / "labels.csv").exists()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rocks.example"},
        {"Host": "127.0.0.1.rocks.example"},
        {"Origin": "http://rocks.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused(tab, headers):
    choice = {"run": tab.collection["run"], "number": 0, "seen": 0, "label": None}
    assert tab.post("/api/decide", json=choice, headers=headers).status_code == 403
    for path in ("/", "/api/collection", "/pictures/0/0", "/api/sheet"):
        assert tab.get(path, headers=headers).status_code == 403


def test_a_form_cannot_decide_and_the_page_is_confined(tab):
    assert (
        tab.post("/api/decide", content="{}", headers={"Content-Type": "text/plain"}).status_code
        == 403
    )
    policy = tab.get("/", headers={"Host": "localhost:9000"}).raise_for_status().headers
    assert policy["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(MicrofaciesError, match=f"port {port}.*--port"):
            listen(port)


def test_only_the_collections_pictures_are_served(tab):
    def picture(path):
        return Image.open(io.BytesIO(tab.get(path).raise_for_status().content))

    assert max(picture("/pictures/11/2?side=100").size) == 100
    assert picture("/pictures/0/0?evidence=1").tobytes() != picture("/pictures/0/0").tobytes()
    assert picture(tab.get("/api/specimens/0").json()["examples"][0]["picture"]).mode == "RGB"
    refused = "pictures/12/0 pictures/-1/0 pictures/0/3 pictures/0/-1 pictures/0/field-1.jpg docs"
    refused += " examples/999 examples/-1 static/..%2Froutes.py pictures/0/0?side=99999 labels.csv"
    assert {tab.get(path).status_code for path in refused.split()} == {404, 422}


@pytest.mark.parametrize(
    ("what", "content", "message"),
    [
        ("decide", {"label": "Granite"}, "no class"),
        ("decide", {"label": None, "run": "earlier"}, "Reload"),
        ("note", {"note": "x" * 2001}, "length <= 2000"),
        ("undo", {}, "no change to undo"),
        ("classes", {"add": [" - "]}, "as blank"),
        ("classes", {"remove": "Mudstone"}, "in use"),
        ("classes", {"rename": ["Granite", "Gneiss"]}, "no class"),
        ("decide", {"label": None, "who": " "}, "who"),
        ("log", {}, "depth"),
    ],
)
def test_a_bad_change_is_explained(tab, what, content, message):
    seen = {"number": 0, "seen": 0}
    assert message in tab.change(what, specimens=[seen], **seen, **content).json()["error"]


def test_killing_the_command_loses_nothing_that_it_acknowledged(folder):
    acknowledged, is_under_way = [], Event()

    def keep_deciding(tab):
        with suppress(httpx.TransportError):
            for step in count():
                acknowledged.append(tab.decide("Mudstone", step % 12).json()["made"])
                if step == 20:
                    is_under_way.set()

    with ThreadPoolExecutor() as pool, command(folder, "--reviewer", "Bo") as (_, address):
        pool.submit(keep_deciding, Tab(address, "Bo"))
        assert is_under_way.wait(60)
    assert {entry.revision for entry in read_history(folder)} >= set(acknowledged)
    assert {decision.who for decision in decisions_in(folder).values()} == {"Bo"}
    with serving(session_of(folder)):
        pass
    assert [path.name for path in folder.glob("labels*")] == ["labels.csv"]
    assert (folder / "labels.csv").read_text().count("\n") == 1 + 12 * 3


def test_predicting_again_keeps_the_decisions(folder, sections, model_path):
    with serving(session_of(folder)) as address:
        Tab(address).decide(None, 3).raise_for_status()
    before = read_history(folder)
    microfacies.predict(model_path, sections, folder, specimens="folders", report=False)
    assert read_history(folder) == session_of(folder).refresh().history == before != []


def test_released_results_open_and_say_why_they_have_no_picture(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored" / "texture-1", tmp_path / "old")
    with serving(session_of(folder)) as address:
        tab = Tab(address)
        assert [guess["predicted"] for guess in tab.news()["advice"]["guesses"]] == [
            "fine",
            "coarse",
        ]
        assert tab.get("/api/specimens/0").json()["facts"] == ["1 field"]
        assert "array" in tab.get("/pictures/0/0").json()["error"]


def test_an_evaluation_shows_each_specimen_once(folder):
    results = microfacies.load_results(folder)
    for rows in (results.specimen_rows, results.view_rows):
        for row in list(rows):
            rows.append(row | {"method": "mlp", "predicted": "other method"})
    store_results(results, folder)
    session = session_of(folder)
    assert [len(card.views) for card in session.cards] == [3] * 12
    assert "other method" not in [guess["predicted"] for guess in session.advice.guesses]


def test_what_cannot_be_reviewed_is_refused_with_the_remedy(folder, sections, tmp_path):
    session_of(sections / "Mudstone", tmp_path / "taken")
    for arguments, message in [
        ((sections,), "add -o DIR"),
        ((tmp_path / "absent",), "no file or folder"),
        ((sections, sections / "inside"), "never writes there"),
        ((sections, folder), "holds predictions"),
        ((folder, tmp_path / "new"), "remembers its data"),
        ((sections / "Grainstone", tmp_path / "taken"), "holds the labels of"),
    ]:
        with pytest.raises(MicrofaciesError, match=message):
            session_of(*arguments)
    with pytest.raises(MicrofaciesError, match="no predictions yet"):
        microfacies.load_results(tmp_path / "taken")
    results = microfacies.load_results(folder)
    results.record.classes, results.record.target = [], TargetRecord("porosity", "number", False)
    store_results(results, folder)
    with pytest.raises(MicrofaciesError, match=r"porosity.*microfacies export"):
        session_of(folder)


def test_labelling_follows_moved_data_and_lists_an_unreadable_file_last(sections, tmp_path):
    data, folder = shutil.copytree(sections / "Mudstone", tmp_path / "data"), tmp_path / "labels"
    (data / "0").mkdir()
    (data / "0" / "broken.jpg").write_text("no picture")
    session_of(data, folder, specimens="folders")
    moved = data.rename(tmp_path / "moved")
    with pytest.raises(MicrofaciesError, match="no longer in"):
        session_of(folder)
    session_of(moved, folder)
    advice = session_of(folder).advice
    assert (len(advice.order), advice.order[-1], advice.guesses[0]["status"]) == (5, 0, "failed")


def test_a_label_sheet_that_cannot_be_written_is_reported_and_tried_again(folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def news_once(is_so):
        deadline = time.monotonic() + 60
        while not is_so(news := tab.news()) and time.monotonic() < deadline:
            time.sleep(0.02)
        return news

    monkeypatch.setattr(session_module, "_LULL", 0.01)
    with serving(session_of(folder)) as address:
        tab = Tab(address)
        with monkeypatch.context() as patch:
            patch.setattr(session_module, "write_sheet", full)
            tab.decide("Mudstone", 0).raise_for_status()
            assert "No space left" in news_once(lambda news: news["problems"])["problems"][0]
        assert news_once(lambda news: not news["problems"])["sheet"] == str(folder / "labels.csv")


def test_only_the_address_with_its_token_opens_the_page(predicted, folder):
    keys = Tokens(predicted)
    assert Tokens(predicted).token == keys.token != Tokens(folder).token
    assert keys.token not in (predicted / "results.sqlite").read_text("latin-1")
    with (
        listen(0) as listener,
        serve(session_of(predicted), listener, keys) as address,
        httpx.Client(base_url=address.partition("?")[0], trust_env=False) as stranger,
    ):
        for path in ("/", "/api/collection", "/pictures/0/0", "/api/sheet", "/api/news"):
            for token in ("", "?token=", "?token=é", f"?token={Tokens(folder).token}"):
                assert stranger.get(path + token).status_code == 403
        assert stranger.post("/api/save", json={}).status_code == 403
        once = f"/?token={keys.once}"
        assert str(stranger.get(once, follow_redirects=True).url) == address
        assert stranger.get(once).status_code == 403


def test_an_evaluations_sheet_keeps_rare_classes_and_unreadable_specimens(sections, tmp_path):
    data = shutil.copytree(sections, tmp_path / "data")
    (data / "Rare").mkdir()
    (data / "Mudstone" / "TS-0").rename(data / "Rare" / "TS-0")
    (data / "Wackestone" / "TS-1" / "field-1.jpg").write_text("no picture")
    run = microfacies.evaluate(data, tmp_path / "scores", report=False).run
    assert (list(run["left_out"]), list(run["failed"])) == (["Rare/TS-0"], ["Wackestone/TS-1"])
    session = session_of(tmp_path / "scores")
    assert session.draw(session.cards[session.numbers["Rare/TS-0"]].views[0], 64).shape[1] == 64
    session.write_sheet(tmp_path / "labels.csv")
    decide(tmp_path / "scores", "Rare/TS-0", "Mudstone")
    last = microfacies.load_results(tmp_path / "scores").specimen_rows[-1]
    assert (last["specimen"], last["answer"], last["status"]) == (
        "Rare/TS-0",
        "Mudstone",
        "unscored",
    )
    model = microfacies.train(data, labels=tmp_path / "labels.csv")
    assert ("Rare" in model.classes, list(model.run["failed"])) == (True, ["Wackestone/TS-1"])
