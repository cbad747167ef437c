"""Check what a reviewer asks for against the latest decisions, and turn it into a change."""

from collections.abc import Sequence

from msgspec import Struct

from microfacies.catalog.sheets.sheet import is_name
from microfacies.catalog.specimen import spelling_key
from microfacies.errors import MicrofaciesError, join_names
from microfacies.results import changes
from microfacies.results.decisions import Standing
from microfacies.review.session import Session
from microfacies.review.web import pick


class ConflictError(MicrofaciesError):
    """Someone has changed the same thing since the reviewer last saw it."""


class Seen(Struct):
    """A specimen as the reviewer saw it."""

    number: int
    #: Its revision then.
    seen: int
    #: The model's answer as it was shown, which a refit may have changed since.
    predicted: str | None = None


def make_subject(session: Session, shown: Seen) -> changes.Subject:
    """The specimen that was `shown`, provided that nobody has changed it since."""
    card, decisions = pick(session.cards, shown.number), session.decisions
    if (revision := decisions.standing.get(card.name, Standing()).revision) != shown.seen:
        who = next((c.who for c in decisions.history if c.revision == revision), "")
        raise ConflictError(
            f"{card.name} was changed meanwhile by {who or 'someone else'}, in another tab or "
            "window. To replace that, dismiss this message and try again."
        )
    previous = card.given and decisions.rename(card.given)
    copies = decisions.matcher.find_copies(card.name)
    return changes.Subject(card.name, card.marks, shown.predicted, previous, copies)


def make_decision(
    session: Session, shown: Sequence[Seen], label: str | None, mixed: bool
) -> changes.Decide:
    """A mixture's name needs no class, unless the user has made it one."""
    is_class = label is None or label in session.list_classes()
    if not (is_class or (mixed and is_name(label or ""))):
        raise MicrofaciesError(f'There is no class "{label}". Add it first.')
    return changes.Decide(tuple(make_subject(session, each) for each in shown), label, not is_class)


def make_undo(session: Session, who: str, of_tab: Sequence[int]) -> changes.Undo:
    """Take back the last change that `who` made in this tab, or else anywhere."""
    decisions, live = session.decisions, session.decisions.live
    own = [c for c in live if c.who == who and c.revision not in session.refused]
    if not own:
        raise MicrofaciesError(f"{who} has no change to undo.")
    last = ([change for change in own if change.revision in of_tab] or own)[-1]
    reached = decisions.find_specimens(last)
    for later in live[live.index(last) + 1 :]:
        shared = sorted(reached & decisions.find_specimens(later))
        is_in_the_way = bool(shared) and type(later) is type(last)
        if isinstance(last, changes.Rename):
            is_used = getattr(later, "label", None) == last.new
            is_used &= not decisions.classes.was_merge(last)
            is_in_the_way = is_used or type(later) is type(last)
        if is_in_the_way:
            session.refused.add(last.revision)
            what = f"{join_names(shared, 3)} has since been changed"
            what = what if shared else "The class has since been used"
            raise ConflictError(f"{what} by {later.who}, so it stays as it is.")
    return changes.Undo(last.revision)


def make_class_change(
    session: Session, add: Sequence[str], remove: str | None, rename: tuple[str, str] | None
) -> changes.AnyChange:
    classes = {spelling_key(name): name for name in session.list_classes()}
    if remove:
        if spelling_key(remove) in map(spelling_key, session.find_used()):
            raise MicrofaciesError(f'"{remove}" is in use. Merge it into another class instead.')
        return changes.RemoveClass(remove)
    if not rename:
        names = (_check_name(session, name) for name in add)
        return changes.AddClasses(tuple(classes.get(spelling_key(n), n) for n in names))
    old, new = rename[0], _check_name(session, rename[1], rename[0])
    if old not in classes.values():
        raise MicrofaciesError(f'There is no class "{old}" any more. It may have been renamed.')
    is_respelt = spelling_key(old) == spelling_key(new)
    return changes.Rename(old, new if is_respelt else classes.get(spelling_key(new), new))


def _check_name(session: Session, typed: str, renaming: str | None = None) -> str:
    """Tidy a class's name. Refuse one that a sheet would drop, or that would mean two classes."""
    name, key = " ".join(typed.split()), spelling_key(typed)
    if not is_name(name):
        raise MicrofaciesError(f'A sheet would take "{name}" as blank. Give another name.')
    now = session.decisions.rename(name)
    is_given = key in map(spelling_key, (*session.given_classes, *session.saved_classes))
    if is_given and spelling_key(now) != key and now != renaming:
        raise MicrofaciesError(
            f'What the model or the sheet calls "{name}" now counts as "{now}". '
            f'Rename "{now}" back, or give another name.'
        )
    return name
