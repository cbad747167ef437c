"""The classes of a review: who made them, what they are called now, and their digit keys."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from microfacies.catalog.specimen import spelling_key
from microfacies.results.changes import AddClasses, AnyChange, RemoveClass, Rename, Undo


@dataclass
class ClassList:
    """Classes go by their spelling keys, so that letter case makes no second one."""

    #: The class under each digit key and beyond. One that goes leaves a gap, so no key shifts.
    places: list[str | None] = field(default_factory=list)
    #: The classes that a reviewer named, in her spelling.
    own: dict[str, str] = field(default_factory=dict)
    #: What each renamed or merged class is called now.
    renamed: dict[str, str] = field(default_factory=dict)
    #: By its revision, the key that a rename replaced, where that stood, and what it put there.
    _replaced: dict[int, tuple[str, int, str | None]] = field(default_factory=dict)

    def copy(self) -> "ClassList":
        return ClassList(*(part.copy() for part in vars(self).values()))

    def follow(self, name: str) -> str:
        """What the class `name` is called now."""
        return self.renamed.get(spelling_key(name), name) if self.renamed else name

    def was_merge(self, rename: Rename) -> bool:
        return self._replaced[rename.revision][2] is None

    def place(self, names: Iterable[str]) -> None:
        """Give each of `names` that has no place the first free one."""
        for key in map(spelling_key, names):
            if key not in self.places:
                at = [*self.places, None].index(None)
                self.places[at : at + 1] = [key]

    def apply(self, change: AnyChange, is_live: bool) -> None:
        """Take in a change. One that was undone still fixes the keys that were on the page."""
        self.place(change.listed)
        match change:
            case AddClasses(names):
                for name in names:
                    self.own.setdefault(spelling_key(name), name)
                    self.renamed.pop(spelling_key(name), None)
            case RemoveClass(name):
                self.own.pop(key := spelling_key(name), None)
                self.places = [None if each == key else each for each in self.places]
            case Rename():
                self._rename(change, is_live)
            case Undo(undoes) if undoes in self._replaced:
                key, at, successor = self._replaced[undoes]
                if self.places[at] == successor and key not in self.places:
                    self.places[at] = key

    def _rename(self, change: Rename, is_live: bool) -> None:
        was, now = spelling_key(change.old), spelling_key(change.new)
        self.place([was])
        at, is_merge = self.places.index(was), was != now and now in self.places
        self.places[at] = None if is_merge else now
        self._replaced[change.revision] = was, at, self.places[at]
        if is_live:
            self.own.pop(was, None)
            self.own |= {} if is_merge else {now: change.new}
            self.renamed.pop(now, None)
            earlier = [key for key, name in self.renamed.items() if spelling_key(name) == was]
            self.renamed |= dict.fromkeys([*earlier, was], change.new)
