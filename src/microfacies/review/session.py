"""One folder under review: its specimens, classes and decisions, and the work that follows each."""

import secrets
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from microfacies.catalog.sheets.words import is_name
from microfacies.catalog.specimen import Source, spelling_key
from microfacies.errors import MicrofaciesError
from microfacies.results import memory
from microfacies.results.decisions import Entry, history
from microfacies.results.overwrite_guard import own_path, writing_own
from microfacies.results.results import Row
from microfacies.review.cards import Advice, Card, Headings
from microfacies.review.label_sheet import SHEET_NAME, label_of, write_sheet
from microfacies.targets.dunham import colours, in_order
from microfacies.views.view import Pixels

#: The label sheet is written once the keys have rested for this many seconds.
_LULL = 1.0
#: A refit waits this long, so that it does not share a core with showing the next specimen.
_HEAD_START = 0.08


class Session(ABC):
    """The store is the truth. This only follows it, so two commands may share a folder."""

    mode: ClassVar[str]
    advice: Advice
    has_evidence = False
    headings = Headings()
    #: What the user should be told as the page opens.
    notes: Sequence[str] = ()
    #: Whether a model is being saved, and how the last save ended.
    saving = False
    saved: Mapping[str, Any] | None = None

    def __init__(
        self, folder: Path, kind: str, cards: Sequence[Card], classes: Sequence[str], reviewer: str
    ) -> None:
        self.folder, self.kind, self.cards, self.reviewer = folder, kind, cards, reviewer
        self.numbers = {card.name: number for number, card in enumerate(cards)}
        #: Specimens go by number, so a page from an earlier command must not be obeyed.
        self.run = secrets.token_hex(8)
        self.sheet: Path | None = None
        self.problems: dict[str, str] = {}
        self._own_classes = [*classes, *in_order(card.given for card in cards if card.given)]
        self._model_classes = classes
        self._entries: list[Entry] = []
        self._standing: dict[str, Entry] = {}
        #: The revisions that have been read, learnt from, and written to the label sheet.
        self._revision, self._learnt_to, self._written_to = 0, -1, 0
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self.entries()

    @abstractmethod
    def picture(self, number: int, view: int, side: int, evidence: str | None) -> Pixels:
        """A view, with the evidence for a class over it if one is named."""

    @abstractmethod
    def examples(self, number: int) -> list[dict[str, str]]:
        """The `label`, `specimen` and `picture` address of the nearest labelled examples."""

    @abstractmethod
    def source(self, view: Row) -> Source:
        """A view's file, for what the label sheet must say about reading it."""

    def example(self, number: int, side: int) -> Pixels | None:
        """A picture from the model's training set."""
        return None

    def save(self) -> None:
        raise MicrofaciesError("To learn from these decisions, run `train` on the label sheet.")

    def refit(self) -> None:  # noqa: B027 - a finished model has nothing to refit
        """Bring `advice` up to date with the decisions."""

    def entries(self) -> list[Entry]:
        """The history of this collection's specimens, with whatever has been added since."""
        with self._lock:
            if added := history(self.folder, self._revision):
                own = [entry for entry in added if entry.specimen in self.numbers]
                # New objects, so that a thread that holds the old ones is not disturbed.
                self._entries = self._entries + own
                self._standing = self._standing | {entry.specimen: entry for entry in own}
                self._revision = added[-1].revision
                self._wake.set()
            return self._entries

    @property
    def busy(self) -> bool:
        return self._learnt_to != self._revision

    def standing(self) -> dict[str, Entry]:
        """Each specimen's last entry, as of the last call of `entries`."""
        return self._standing

    def labels(self) -> dict[int, str]:
        """The label of each specimen that has one, by number."""
        standing = self.standing()
        found = (label_of(card, standing.get(card.name)) for card in self.cards)
        return {number: label for number, label in enumerate(found) if label}

    def classes(self) -> dict[str, bool]:
        """Each class, in the order of the digit keys, and whether anything uses it."""
        decided = (entry.decision for entry in self.standing().values())
        used = dict.fromkeys([*self._own_classes, *(d.label for d in decided if d and d.label)])
        spelled: dict[str, str] = {}
        for name in (*self._own_classes, *(memory.recall(self.folder, "classes") or ()), *used):
            spelled.setdefault(spelling_key(name), name)
        keys = set(map(spelling_key, used))
        return {name: key in keys for key, name in spelled.items()}

    def colours(self, classes: Iterable[str]) -> dict[str, str]:
        """As in the report and the log, whatever the order in which classes were named."""
        return colours([*self._model_classes, *in_order(classes)])

    def change_classes(self, add: Sequence[str], remove: str | None) -> None:
        names = [" ".join(name.split()) for name in add]
        for name in names:
            if not is_name(name):
                raise MicrofaciesError(f'A sheet would take "{name}" as blank. Give another name.')
        if remove and self.classes().get(remove):
            raise MicrofaciesError(f'"{remove}" is in use. Give its specimens another class first.')

        def changed(named: list[str] | None) -> list[str]:
            return [name for name in dict.fromkeys([*(named or ()), *names]) if name != remove]

        memory.revise(self.folder, "classes", changed)

    def write_sheet(self, path: Path, with_folds: bool = True) -> None:
        self.entries()
        write_sheet(path, self.cards, self.standing(), self.source, self.headings, with_folds)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Follow the decisions in the background, so that no key waits for a refit."""
        closing = threading.Event()

        def follow() -> None:
            while not closing.is_set():
                # A write that failed, as to a full disk, is tried again after each lull.
                is_behind = self._written_to != self._revision
                if self._wake.wait(_LULL if is_behind else None):
                    closing.wait(_HEAD_START)
                    self._wake.clear()
                    self._learn()
                else:
                    self._write()
            self._write()

        worker = threading.Thread(target=follow, daemon=True)
        self._wake.set()
        worker.start()
        try:
            yield
        finally:
            closing.set()
            self._wake.set()
            worker.join()

    def _learn(self) -> None:
        revision = self._revision
        self._attempt("The model was not refitted", self.refit)
        self._learnt_to = revision

    def _write(self) -> None:
        def write() -> None:
            revision = self._revision
            path = own_path(self.folder, SHEET_NAME)
            with writing_own(self.folder, path) as partial:
                self.write_sheet(partial)
            self.sheet, self._written_to = path, revision

        if self._entries and self._written_to != self._revision:
            self._attempt("Your decisions are stored, but the label sheet is behind", write)

    def _attempt(self, failure: str, work: Callable[[], None]) -> None:
        try:
            work()
            self.problems.pop(failure, None)
        except Exception as error:  # The thread must live on, and the page must be told.
            if not isinstance(error, MicrofaciesError) and failure not in self.problems:
                traceback.print_exc()
            self.problems[failure] = f"{failure}. {error}"
