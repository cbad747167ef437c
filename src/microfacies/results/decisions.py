"""What a review's history comes to for today's specimens: their decisions, notes and classes."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal, NamedTuple

from microfacies.catalog.specimen import spelling_key
from microfacies.errors import join_names
from microfacies.results import changes
from microfacies.results.changes import AnyChange, Subject
from microfacies.results.class_list import ClassList
from microfacies.results.matching import Marks, Matcher

Action = Literal["accepted", "corrected", "labelled", "kept", "mixed", "unrecognisable"]
OUTDATED = "The labels have changed since this model was saved. Save it again on the review page."


@dataclass(frozen=True)
class Decision:
    #: None where the texture is not recognisable.
    label: str | None
    action: Action
    who: str
    #: ISO 8601, in UTC.
    when: str
    #: What the model said at the time, and the label that had come with the data.
    predicted: str | None = None
    previous: str | None = None


@dataclass(frozen=True)
class Standing:
    """A specimen's state in the review. It may have a note and no decision."""

    #: That of the last change to it; 0 before any.
    revision: int = 0
    decision: Decision | None = None
    note: str = ""
    note_by: str = ""


class Unmatched(NamedTuple):
    """A decision or a note that is kept, but holds for none of today's specimens."""

    specimen: str
    label: str | None
    note: str
    why: str


#: A specimen's name, or the subject of changes that match no specimen.
_Place = str | Subject
#: A change, and those files of one specimen for which no later change of its kind was made.
_Claim = tuple[changes.Decide | changes.Annotate, Subject, frozenset[str]]


class Decisions:
    """The result of replaying `history` on the specimens with these `marks`. It never changes."""

    def __init__(self, history: Sequence[AnyChange] = (), marks: Marks | None = None) -> None:
        self.history, self.revision = list(history), 0
        self.classes = ClassList()
        #: Only specimens that a change has touched are here.
        self.standing: dict[str, Standing] = {}
        #: The revision at which a class was last renamed, or that was undone.
        self.renamed_at = 0
        #: Whether the labels have changed since the run's model was saved from them.
        self.is_outdated = False
        #: Those classes of such a model that no specimen is labelled with any more.
        self.withdrawn: frozenset[str] = frozenset()
        self.matcher = Matcher(marks or {})
        self._claims: dict[_Place, list[_Claim]] = {}
        self._unmatched: dict[_Place, Unmatched] = {}
        self._renames: list[changes.Rename] = []
        self._undone = {c.undoes for c in history if isinstance(c, changes.Undo)}
        identified = (s for c in history if isinstance(c, changes.Identify) for s in c.subjects)
        self._identified = {subject.specimen: subject for subject in identified}
        self._replay(history)

    def extend(self, added: Sequence[AnyChange]) -> "Decisions":
        """These decisions after more changes. Only an undo needs a replay from the start."""
        if any(isinstance(change, changes.Undo | changes.Identify) for change in added):
            return Decisions([*self.history, *added], self.matcher.marks)
        new = copy(self)
        for name in ("history", "classes", "standing", "_claims", "_unmatched", "_renames"):
            setattr(new, name, getattr(self, name).copy())
        new.history += added
        new._replay(added)
        return new

    def rename(self, name: str) -> str:
        """What a class of the model or of the sheet is called now."""
        return self.classes.follow(name)

    def find_label(self, specimen: str, given: str | None) -> str | None:
        """A decision wins over the label that came with the data."""
        decision = self.standing.get(specimen, Standing()).decision
        return decision.label if decision else given and self.rename(given)

    @property
    def live(self) -> list[changes.Decide | changes.Annotate | changes.Rename]:
        """The changes that can still be undone, oldest first."""
        kinds = changes.Decide, changes.Annotate, changes.Rename
        return [c for c in self.history if isinstance(c, kinds) and c.revision not in self._undone]

    def find_specimens(self, change: AnyChange) -> set[str]:
        """Today's specimens that `change` was made to."""
        return {name for s in getattr(change, "subjects", ()) for name in self._match(s)}

    def find_save(self, sha256: str | None) -> changes.Save | None:
        """The last time that the review itself saved the model with this hash."""
        saves = (c for c in reversed(self.history) if isinstance(c, changes.Save))
        return next((save for save in saves if save.sha256 == sha256), None)

    def has_changed_since(self, revision: int) -> bool:
        """Whether any label is not as it was at `revision`. What was undone does not count."""
        taken_back = {
            c.undoes for c in self.history if isinstance(c, changes.Undo) and c.revision > revision
        }
        return any(
            c.revision in taken_back if c.revision <= revision else c.revision not in self._undone
            for c in self.history
            if isinstance(c, changes.Decide | changes.Rename | changes.Outdate)
        )

    @property
    def unmatched(self) -> list[Unmatched]:
        """A replaced picture's old decision is left out once the new picture has one."""
        return [
            each
            for each in self._unmatched.values()
            if not self.standing.get(each.specimen, Standing()).decision
        ]

    @property
    def notes(self) -> list[str]:
        """What must be said wherever the answers go."""
        unmatched = self.unmatched
        return [OUTDATED] * self.is_outdated + [
            f"Reviewed, but {why}: {join_names(u.specimen for u in unmatched if u.why == why)}. "
            "What was decided is kept, and holds again if the files come back as they were."
            for why in dict.fromkeys(each.why for each in unmatched)
        ]

    def _match(self, subject: Subject) -> dict[str, frozenset[str]]:
        known = subject if subject.marks else self._identified.get(subject.specimen, subject)
        return self.matcher.match(known.specimen, known.marks, known.copies)

    def _replay(self, history: Iterable[AnyChange]) -> None:
        revisions: dict[_Place, int] = {}
        reach: dict[int, list[_Place]] = {}
        for change in history:
            self.revision = max(self.revision, change.revision)
            is_live = change.revision not in self._undone
            self.classes.apply(change, is_live)
            match change:
                case changes.Decide() | changes.Annotate():
                    reach[change.revision] = self._claim(change, is_live)
                    revisions |= dict.fromkeys(reach[change.revision], change.revision)
                case changes.Undo(undoes) if undoes in reach:
                    revisions |= dict.fromkeys(reach[undoes], change.revision)
                case changes.Undo() | changes.Rename():
                    self.renamed_at = change.revision
                    if is_live and isinstance(change, changes.Rename):
                        self._renames.append(change)
                    revisions = dict.fromkeys(self._claims, 0) | revisions
        for place, revision in revisions.items():
            self._settle(place, revision)

    def _claim(self, change: changes.Decide | changes.Annotate, is_live: bool) -> list[_Place]:
        """Let `change` take over its subjects' files. Returns the places that it reaches."""
        reached: list[_Place] = []
        for subject in change.subjects:
            lost = [(Subject(subject.specimen, subject.marks), frozenset([subject.specimen]))]
            for place, files in self._match(subject).items() or lost:
                reached.append(place)
                if is_live:
                    earlier = (
                        (old, about, own - files if type(old) is type(change) else own)
                        for old, about, own in self._claims.get(place, ())
                    )
                    self._claims[place] = [*(c for c in earlier if c[2]), (change, subject, files)]
        return reached

    def _settle(self, place: _Place, revision: int) -> None:
        claims = self._claims.get(place, ())
        made = [self._decide(c, about) for c, about, _ in claims if isinstance(c, changes.Decide)]
        notes = {c.note: c.who for c, _, _ in claims if isinstance(c, changes.Annotate) and c.note}
        note, labels = "; ".join(notes), list(dict.fromkeys(each.label for each in made))
        label = " / ".join(name or "not recognisable" for name in labels) or None
        self._unmatched.pop(place, None)
        if isinstance(place, Subject):
            is_there = place.specimen in self.matcher.marks
            why = "the picture has been replaced" if is_there else "not among these specimens"
            if made or note:
                self._unmatched[place] = Unmatched(place.specimen, label, note, why)
            return
        if len(labels) > 1:
            why = "as separate fields with different labels"
            self._unmatched[place] = Unmatched(place, label, note, why)
        self.standing[place] = Standing(
            max(revision, self.standing.get(place, Standing()).revision),
            made[-1] if len(labels) == 1 else None,
            note,
            "; ".join(dict.fromkeys(notes.values())),
        )

    def _decide(self, change: changes.Decide, subject: Subject) -> Decision:
        label, predicted, previous = change.label, subject.predicted, subject.previous
        action: Action = "corrected" if predicted or previous else "labelled"
        if label is None or change.mixed:
            action = "mixed" if label else "unrecognisable"
        elif label == predicted:
            action = "accepted"
        elif spelling_key(label) == spelling_key(previous or ""):
            action = "kept"
        for rename in self._renames:
            if label and rename.revision > change.revision:
                old = spelling_key(rename.old)
                parts = label.split(" + ") if change.mixed else [label]
                renamed = (rename.new if spelling_key(part) == old else part for part in parts)
                label = " + ".join(dict.fromkeys(renamed))
                if len(parts) > 1 and " + " not in label:  # Its classes are now one.
                    action = "labelled"
        return Decision(label, action, change.who, change.when, predicted, previous)
