"""One folder under review: its specimens, classes and decisions, and the work that follows each."""

import secrets
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from msgspec.structs import replace

from microfacies.catalog.specimen import Source, spelling_key
from microfacies.errors import MicrofaciesError
from microfacies.record import Row
from microfacies.results.changes import AnyChange
from microfacies.results.decisions import Decisions
from microfacies.results.history import append_change, identify_subjects, read_history
from microfacies.results.overwrite_guard import choose_own_path, write_own
from microfacies.review.cards import Advice, Card, Headings
from microfacies.review.label_sheet import SHEET_NAME, write_sheet
from microfacies.targets.dunham import choose_colours, sort_classes
from microfacies.views.view import Pixels, Recipe

#: The label sheet is written once the keys have rested for this many seconds.
_LULL = 1.0
#: A refit waits this long, so that it does not share a core with showing the next specimen.
_HEAD_START = 0.08


class Session(ABC):
    """The store is the truth. This only follows it, so two commands may share a folder."""

    mode: ClassVar[str]
    advice: Advice
    #: The command that wrote the results under review, if any did.
    command: str | None = None
    has_evidence = False
    headings = Headings()
    #: What the user should be told as the page opens.
    notes: Sequence[str] = ()
    #: Whether a model is being saved, and how the last save ended.
    saving = False
    saved: Mapping[str, Any] | None = None
    #: The classes of the model that was saved from these labels.
    saved_classes: Sequence[str] = ()

    def __init__(
        self,
        folder: Path,
        recipe: Recipe,
        cards: Sequence[Card],
        classes: Sequence[str],
        reviewer: str,
    ) -> None:
        self.folder, self.recipe, self.cards, self.reviewer = folder, recipe, cards, reviewer
        self.numbers = {card.name: number for number, card in enumerate(cards)}
        #: Specimens go by number, so a page from an earlier command must not be obeyed.
        self.run = secrets.token_hex(8)
        self.sheet: Path | None = None
        self.problems: dict[str, str] = {}
        #: The model's classes and the sheet's, as those spell them.
        self.given_classes = [*classes, *sort_classes(card.given for card in cards if card.given)]
        self._model_classes = classes
        #: The revisions that have been learnt from, and written to the label sheet.
        self._learnt_to, self._written_to = -1, 0
        self._lock = threading.Lock()
        self._wake = threading.Event()
        marks = {card.name: card.marks for card in cards}
        identify_subjects(folder, marks)
        self.decisions = Decisions(read_history(folder), marks)

    @abstractmethod
    def draw(self, view: Row, side: int, evidence: str | None = None) -> Pixels:
        """A view, with the evidence for a class over it if one is named."""

    @abstractmethod
    def list_examples(self, number: int) -> list[dict[str, str]]:
        """The `label`, `specimen` and `picture` address of the nearest labelled examples."""

    @abstractmethod
    def describe_source(self, path: str) -> Source:
        """A file, with what the user said about reading it. It need not be there any more."""

    @abstractmethod
    def refit(self) -> None:
        """Bring `advice` up to date with the decisions."""

    def find_source(self, view: Row) -> Source:
        """A view's file, ready to be read. Raises UnreadableError where it has moved."""
        return self.describe_source(view["path"])

    def draw_example(self, number: int, side: int) -> Pixels | None:
        """A picture from the model's training set."""
        return None

    def save(self) -> None:
        """Start to train a model on the labels."""
        raise MicrofaciesError("To learn from these decisions, run `train` on the label sheet.")

    def finish_saving(self) -> None:  # noqa: B027 - only labelling saves
        """Wait for any save that is under way."""

    @property
    def is_outdated(self) -> bool:
        """Whether the labels have changed since a model was saved from them."""
        return False

    @property
    def busy(self) -> bool:
        return self._learnt_to != self.decisions.revision

    def refresh(self) -> Decisions:
        """The decisions, with whatever any tab or command has stored since the last call."""
        with self._lock:
            if added := read_history(self.folder, self.decisions.revision):
                self.decisions = self.decisions.extend(added)
                self._wake.set()
            return self.decisions

    def record(self, who: str, make: Callable[[], AnyChange]) -> int:
        """Store the change that `make` gives once `decisions` is current. Returns its revision."""

        def sign() -> AnyChange:
            places = self.refresh().classes.places
            listed = (name for name in self.list_classes() if spelling_key(name) not in places)
            return replace(make(), who=who, listed=tuple(listed))

        return append_change(self.folder, sign)

    def list_labels(self) -> dict[int, str]:
        """The label of each specimen that has one, by number."""
        decisions = self.decisions
        found = (decisions.find_label(card.name, card.given) for card in self.cards)
        return {number: label for number, label in enumerate(found) if label}

    def list_classes(self) -> dict[str, int]:
        """Each class with its place among the digit keys, in that order."""
        class_list = self.decisions.classes.copy()
        spelled = dict(class_list.own)
        names = (*self.find_used(), *class_list.own.values())
        for name in names:
            spelled.setdefault(spelling_key(name), name)
        given = map(class_list.follow, self.given_classes)
        class_list.place((*given, *class_list.own.values(), *names))
        return {spelled[key]: at for at, key in enumerate(class_list.places) if key in spelled}

    def find_used(self) -> list[str]:
        """The classes that the model, the sheet or a decision gives."""
        decisions = self.decisions
        made = (state.decision for state in decisions.standing.values())
        decided = (each.label for each in made if each and each.label and each.action != "mixed")
        return list(dict.fromkeys([*map(decisions.rename, self.given_classes), *decided]))

    def colour_classes(self, classes: Iterable[str]) -> dict[str, str]:
        """As in the report and the log, whatever the order in which classes were named."""
        return choose_colours(
            [*map(self.decisions.rename, self._model_classes), *sort_classes(classes)]
        )

    def write_sheet(self, path: Path, with_folds: bool = True) -> int:
        """Write the label sheet as of now, and return the revision that it shows."""
        decisions = self.refresh()
        write_sheet(path, self.cards, decisions, self.describe_source, self.headings, with_folds)
        return decisions.revision

    @contextmanager
    def follow_changes(self) -> Iterator[None]:
        """Follow the decisions in the background, so that no key waits for a refit."""
        closing = threading.Event()

        def follow() -> None:
            while not closing.is_set():
                # A write that failed, as to a full disk, is tried again after each lull.
                is_behind = self._written_to != self.decisions.revision
                if self._wake.wait(_LULL if is_behind else None):
                    closing.wait(_HEAD_START)
                    self._wake.clear()
                    self._learn()
                else:
                    self._keep_sheet()
            self._keep_sheet()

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
        revision = self.decisions.revision
        self._attempt("The model was not refitted", self.refit)
        self._learnt_to = revision

    def _keep_sheet(self) -> None:
        def write() -> None:
            path = choose_own_path(self.folder, SHEET_NAME)
            with write_own(self.folder, path) as partial:
                revision = self.write_sheet(partial)
            self.sheet, self._written_to = path, revision

        decisions = self.decisions
        if not (decisions.standing or decisions.renamed_at):
            self._written_to = decisions.revision
        elif self._written_to != decisions.revision:
            self._attempt("Your decisions are stored, but the label sheet is behind", write)

    def _attempt(self, failure: str, work: Callable[[], None]) -> None:
        """Do `work`. If it fails, the page shows `failure` and the cause until it has worked."""
        try:
            work()
            self.problems.pop(failure, None)
        except Exception as error:  # The thread must live on, and the page must be told.
            if not isinstance(error, MicrofaciesError | OSError) and failure not in self.problems:
                traceback.print_exc()
            self.problems[failure] = f"{failure}. {error}"
