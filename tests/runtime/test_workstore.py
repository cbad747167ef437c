import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import microfacies
from microfacies.runtime.progress import Progress
from microfacies.runtime.workstore import WorkStore

VALUES = {f"key {n}": np.random.default_rng(n).bytes(5000) for n in range(200)}


class Heard(Progress):
    def __init__(self):
        self.messages = []

    def say(self, message):
        self.messages.append(message)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MICROFACIES_CACHE", str(tmp_path))
    return tmp_path


def filled():
    with closing(WorkStore()) as store:
        for key, value in VALUES.items():
            store.put(key, value)
        return store.path


def test_it_stays_under_its_limit_and_keeps_the_newest(folder, monkeypatch):
    monkeypatch.setenv("MICROFACIES_CACHE_GB", "0.0005")
    assert 200_000 < filled().stat().st_size <= 500_000
    with closing(WorkStore()) as store:
        assert (store.get("key 0"), store.get("key 199")) == (None, VALUES["key 199"])


def test_what_was_read_lately_outlives_what_was_not(folder, monkeypatch):
    with closing(sqlite3.connect(filled())) as db, db:
        db.execute("UPDATE work SET used = used - 3")
    monkeypatch.setenv("MICROFACIES_CACHE_GB", "0.0005")
    with closing(WorkStore()) as store:
        store.get("key 0")
        store.put("more", bytes(9000))
        assert (store.get("key 0"), store.get("key 1")) == (VALUES["key 0"], None)


@pytest.mark.parametrize("seed", range(12))
def test_damage_is_never_a_wrong_value_or_an_error(seed, folder):
    path, rng = filled(), np.random.default_rng(seed)
    content = np.fromfile(path, np.uint8)
    # The header and the schema, the first pages, or anywhere; and now and then cut short.
    places = rng.integers((4096, 30_000, len(content))[seed % 3], size=300)
    content[places] = rng.integers(256, size=300)
    content[: len(content) // (1 + (seed % 4 == 3))].tofile(path)
    with closing(WorkStore()) as store:
        assert all(store.get(key) in (None, value) for key, value in VALUES.items())
        store.put_all(VALUES)
        assert store.get("key 7") == VALUES["key 7"]


def test_a_cache_that_cannot_be_written_stops_nothing(model_path, sections, folder, monkeypatch):
    expected = microfacies.predict(model_path, sections / "Mudstone").specimen_rows
    (folder / "file").touch()
    monkeypatch.setenv("MICROFACIES_CACHE", str(folder / "file/cache"))
    results = microfacies.predict(model_path, sections / "Mudstone", progress=(heard := Heard()))
    assert results.specimen_rows == expected
    assert ["Cannot write to the cache" in message for message in heard.messages] == [True]


def test_several_runs_can_start_and_fill_it_at_once(folder):
    program = (
        "import sys; from microfacies.runtime.workstore import WorkStore; s = WorkStore()\n"
        "for n in range(200): s.put(sys.argv[1] + str(n), bytes(999))\n"
        "s.close()"
    )
    runs = [subprocess.Popen([sys.executable, "-c", program, name]) for name in "abc"]
    assert [run.wait() for run in runs] == [0] * 3
    with closing(WorkStore()) as store:
        assert all(store.get(f"{name}{n}") for name in "abc" for n in range(200))


def test_clearing_frees_the_disk_and_touches_nothing_else(folder):
    path = filled()
    (folder / "mine.txt").touch()
    assert microfacies.cache()["bytes"] > 10**6 > 10**5 > microfacies.cache(clear=True)["bytes"]
    assert path.stat().st_size < 10**5
    assert (folder / "mine.txt").exists()
