"""Two commands at once, full disks and moved projects."""

import errno
import gc
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import PureWindowsPath

import pytest
from filelock import FileLock
from made_results import make_results
from reviewing import session_of

import microfacies
from microfacies import MicrofaciesError
from microfacies.results import database, memory, overwrite_guard, store
from microfacies.runtime.progress import Progress
from microfacies.runtime.writing import lock_folder

FORMATS = ["las", "csv", "xlsx", "png", "pdf"]
BUSY = "Another microfacies command is writing to"


def stored(folder, count=3, facies="Oolite"):
    row = {"predicted": facies, "confidence": 1.0, "status": "accepted", "well": "A"}
    rows = [row | {"specimen": f"p{at}", "Depth (m)": str(at)} for at in range(count)]
    store.store_results(make_results(rows, classes=[facies]), folder)
    return folder


@contextmanager
def files_of_at_most(size):
    """Writes past `size` fail, on every disk, as they do on a full one."""
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.fixture
def field(sections):
    return sections / "Mudstone" / "TS-0"


@pytest.fixture
def commands(field, sections, model_path):
    return {
        "predict": lambda out, **more: microfacies.predict(model_path, field, out, **more),
        "evaluate": lambda out, **more: microfacies.evaluate(sections, out, **more),
        "inspect": lambda out, **more: microfacies.inspect(field, out, **more),
        "features": lambda out, **more: microfacies.features(field, plots=out, **more),
        "review": lambda out, **more: session_of(field, out, **more),
        "demo": lambda out, **more: microfacies.demo(out, **more),
    }


@pytest.mark.parametrize("name", ["predict", "evaluate", "inspect", "features", "review", "demo"])
def test_a_command_holds_its_folder_from_its_first_work(commands, name, tmp_path):
    class Rival(Progress):
        def task(self, title, total=None):
            with pytest.raises(MicrofaciesError, match=BUSY):
                commands["inspect" if name == "demo" else name](tmp_path / "out", progress=self)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        commands[name](tmp_path / "out", progress=Rival())
    assert not list(tmp_path.rglob("*lock"))


def test_a_killed_command_leaves_the_folder_free(commands, tmp_path):
    code = (
        "import sys, pathlib; from microfacies.runtime.writing import lock_folder\n"
        "with lock_folder(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        for _ in range(2):  # The first to be refused must not take the lock's file away.
            with pytest.raises(MicrofaciesError, match=BUSY):
                commands["predict"](tmp_path)
        holder.kill()
    commands["predict"](tmp_path, report=False)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"results.sqlite", "run.json", "specimens.csv", "views.csv"}


def test_a_command_that_fails_leaves_no_folder(field, tmp_path):
    with pytest.raises(MicrofaciesError, match=r"absent\.model"):
        microfacies.predict(tmp_path / "absent.model", field, tmp_path / "new" / "results")
    assert not list(tmp_path.iterdir())


def test_the_lock_is_taken_though_its_folder_vanishes_once(tmp_path, monkeypatch):
    usual = FileLock.acquire

    def vanish(lock):
        monkeypatch.setattr(FileLock, "acquire", usual)
        raise FileNotFoundError

    monkeypatch.setattr(FileLock, "acquire", vanish)
    with lock_folder(tmp_path), pytest.raises(MicrofaciesError, match=BUSY), lock_folder(tmp_path):
        pass


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_a_share_without_locks_still_takes_a_log(number, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(number, "No locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with pytest.raises(OSError, match="No locks"):
        FileLock(tmp_path / "probe", fallback_to_soft=False).acquire()
    microfacies.export(stored(tmp_path / "results"), tmp_path / "out" / "log.csv")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["log.csv"]


def test_export_waits_for_nothing_but_a_log_of_its_own_name(tmp_path):
    folder = stored(tmp_path / "results")
    with lock_folder(folder), lock_folder(folder, only="facies-log.pdf"):
        microfacies.export(folder, [folder / "log.csv", folder / "log.csv"])
        with pytest.raises(MicrofaciesError, match=f"{BUSY} .*facies-log.pdf"):
            microfacies.export(folder, folder)
    assert {path.name for path in folder.iterdir()} == {"results.sqlite", "log.csv"}


def test_an_open_page_leaves_the_folder_to_predict_and_saves_in_turn(commands, tmp_path):
    session = commands["review"](tmp_path)
    with session.follow_changes():
        assert commands["predict"](tmp_path, report=False).specimen_rows
        with lock_folder(tmp_path), pytest.raises(MicrofaciesError, match=BUSY):
            session._save()


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_full_disk_is_a_plain_error_and_keeps_the_earlier_log(suffix, tmp_path):
    folder, path = stored(tmp_path / "results", 60), tmp_path / "out" / f"log.{suffix}"
    path.parent.mkdir()
    path.touch()
    with files_of_at_most(1000), pytest.raises(MicrofaciesError, match="free some space"):
        microfacies.export(folder, path)
    gc.collect(1)
    assert [(file, file.stat().st_size) for file in path.parent.iterdir()] == [(path, 0)]


def test_a_workbook_needs_no_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    microfacies.export(stored(tmp_path / "results"), tmp_path / "log.xlsx")
    assert (tmp_path / "log.xlsx").read_bytes().startswith(b"PK")


def test_export_needs_no_room_beside_the_results(tmp_path, monkeypatch):
    folder, usual = stored(tmp_path / "results"), database.connect

    @contextmanager
    def full(folder):
        with usual(folder) as db:
            db.execute("PRAGMA max_page_count = 1")  # It cannot grow.
            yield db

    with monkeypatch.context() as patch:
        patch.setattr(database, "connect", full)
        with pytest.raises(MicrofaciesError, match="disk is full"):
            memory.revise(folder, "classes", list)
        first, again = (microfacies.export(folder, tmp_path / "log.las") for _ in range(2))
    roomy = microfacies.export(folder, tmp_path / "log.las")
    assert first.attrs == again.attrs == roomy.attrs


@pytest.mark.parametrize("log", ["log.csv", "logs/pôle.csv", "runs/log.csv", "runs/a/log.csv"])
@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_project_knows_its_log_until_it_is_edited(move, log, tmp_path, monkeypatch):
    old, new = tmp_path / "old", tmp_path / "deeper" / "new"
    microfacies.export(stored(old / "runs" / "a"), old / log)
    move(old, new)
    monkeypatch.setenv("MICROFACIES_CACHE", str(tmp_path / "another computer"))
    microfacies.export(stored(new / "runs" / "a", facies="Marl"), new / log)
    assert "Marl" in (new / log).read_text()
    (new / log).write_text("Marl, I think")
    with pytest.raises(MicrofaciesError, match="has been edited"):
        microfacies.export(new / "runs" / "a", new / log)


def test_the_cache_knows_the_log_of_another_folder_in_a_moved_project(tmp_path):
    microfacies.export(stored(tmp_path / "old" / "a"), tmp_path / "old" / "log.csv")
    new = (tmp_path / "old").rename(tmp_path / "new")
    microfacies.export(stored(new / "b", facies="Marl"), new / "log.csv")
    assert "Marl" in (new / "log.csv").read_text()


@pytest.mark.parametrize("copy", ["sent/log.csv", "log-sent.csv", "g.csv"])
def test_a_copy_that_was_put_aside_is_the_users(copy, tmp_path):
    microfacies.export(folder := stored(tmp_path / "results"), tmp_path / "log.csv")
    (tmp_path / "sent").mkdir()
    shutil.copy(tmp_path / "log.csv", tmp_path / copy)
    with pytest.raises(MicrofaciesError, match="it is yours"):
        microfacies.export(folder, tmp_path / copy)


def test_a_log_is_known_from_what_version_0_2_stored_on_windows(tmp_path):
    (tmp_path / "pôle.csv").write_bytes(b"abc")
    hashes = [None, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"]
    memory.revise(tmp_path / "results", "wrote 'D:/well/p\\xf4le.csv'", lambda _: hashes)
    assert overwrite_guard.is_own(tmp_path / "results", tmp_path / "pôle.csv", shared=True)


def test_a_log_may_be_on_another_drive():
    class Windows(PureWindowsPath):
        def resolve(self):
            return self

    folder, log = Windows("C:/well/results"), Windows("D:/logs/a.las")
    assert overwrite_guard._make_key(folder, log) == "wrote 'D:/logs/a.las'"
    assert overwrite_guard._locate_in_project(folder, log) == log
