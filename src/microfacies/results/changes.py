"""The kinds of change that a review can make, as they are stored."""

from msgspec import Struct


class Subject(Struct, frozen=True, omit_defaults=True):
    """A specimen as it was when a change was made to it."""

    specimen: str
    #: The marks of its files. With none, it is known only by its name.
    marks: str = ""
    #: What the model said, and the label that came with the data.
    predicted: str | None = None
    previous: str | None = None
    #: Other specimens of the same content, to which its changes must not pass.
    copies: tuple[str, ...] = ()


class Change(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=str.lower):
    revision: int = 0
    who: str = ""
    #: ISO 8601, in UTC.
    when: str = ""
    #: The classes that were on the page and had no digit key yet. This change fixes their keys.
    listed: tuple[str, ...] = ()


class Decide(Change, frozen=True):
    subjects: tuple[Subject, ...]
    #: None where the texture is not recognisable.
    label: str | None
    #: Whether the label names a mixture of classes, and so is no class itself.
    mixed: bool = False


class Annotate(Change, frozen=True):
    subjects: tuple[Subject, ...]
    note: str


class AddClasses(Change, frozen=True):
    names: tuple[str, ...]


class RemoveClass(Change, frozen=True):
    name: str


class Rename(Change, frozen=True):
    """Where `new` is a class already, the two are merged."""

    old: str
    new: str


class Undo(Change, frozen=True):
    undoes: int


class Identify(Change, frozen=True):
    """Gives marks to the specimens that earlier changes knew only by name."""

    subjects: tuple[Subject, ...]


class Save(Change, frozen=True):
    """A model was trained on the labels as they stood at the revision `upto`."""

    sha256: str
    upto: int


class Outdate(Change, frozen=True):
    """The files, or the sheet's labels, are no longer those that the last model was saved from."""


AnyChange = Decide | Annotate | AddClasses | RemoveClass | Rename | Undo | Identify | Save | Outdate
