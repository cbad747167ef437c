"""What a review changes in the report: class names, the specimens' standing, and the notes."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from microfacies.catalog.specimen import spelling_key
from microfacies.results.answers import Answers, list_specimens
from microfacies.results.decisions import Standing
from microfacies.results.results import Results, Row


class ChangedLabel(NamedTuple):
    """A specimen whose label in the data the review replaced."""

    specimen: str
    before: str
    #: None where the texture is not recognisable.
    after: str | None
    standing: Standing


def find_status(row: Row) -> str:
    """The model's status, or "reviewed". An accepted class that has been dropped needs review."""
    if row["answer_source"] == "review":
        return "reviewed"
    is_withdrawn = row["status"] == "accepted" and row["answer"] is None and "confidence" in row
    return "review" if is_withdrawn else str(row["status"])


def rename_classes(row: Row, results: Results) -> Row:
    """A specimen's or a view's row with today's class names. Merged classes add up."""
    if not results.decisions.classes.renamed:
        return row
    rename, predicted, row = results.decisions.rename, row["predicted"], row.copy()
    for prefix in ("p_", "share_"):
        shares = [(name, row.pop(prefix + name, None)) for name in results.run["classes"]]
        for name, share in shares:
            if share is not None:
                row[prefix + rename(name)] = row.get(prefix + rename(name), 0) + share
    row |= {key: rename(row[key]) for key in ("predicted", "label") if row.get(key)}
    if "confidence" in row and row["predicted"]:
        row["confidence"] = row[f"p_{row['predicted']}"]
    if row.get("mixed"):
        # Without beds, it names the rock between the two likeliest classes.
        old = row["mixed"].split(" + ") if row.get("beds") else [predicted, row["second"]]
        if (new := list(dict.fromkeys(map(rename, old)))) != old:
            row["mixed"] = " + ".join(new) if len(new) > 1 else None
    if row.get("beds"):
        beds = re.findall(r"(.+?) (\d+–\d+)(?:; |$)", row["beds"])
        row["beds"] = row["mixed"] and "; ".join(f"{rename(name)} {span}" for name, span in beds)
    return row


def list_changed_labels(results: Results) -> list[ChangedLabel]:
    """In the table's order, with the specimens that `evaluate` did not score."""
    decisions, answers, changed = results.decisions, Answers(results), []
    for row in list_specimens(results) if decisions.standing else ():
        standing = decisions.standing.get(row["specimen"], Standing())
        if standing.decision and (before := standing.decision.previous or row.get("label")):
            after = answers.decide(row).answer
            if spelling_key(decisions.rename(before)) != spelling_key(
                standing.decision.label or ""
            ):
                name = None if after is None else str(after)
                changed.append(ChangedLabel(row["specimen"], before, name, standing))
    return changed


def count_answers(rows: Iterable[Row]) -> Counter[tuple[str | None, str]]:
    """By class and by where the answer is from. The undecided count by their likeliest class."""
    return Counter(
        (row["answer"], row["answer_source"])
        if row["answer_source"]
        else (row["predicted"], "open")
        for row in rows
        if row["answer_source"] or (find_status(row) == "review" and row["predicted"])
    )


def update_checks(results: Results) -> tuple[list[str], list[Row]]:
    """The run's notes and its firmly disputed labels, without the disputes that are decided."""
    run, decisions = results.run, results.decisions
    notes, disputed = [*decisions.notes, *run["notes"]], (run.get("checks") or {}).get("disputed")
    if disputed and decisions.history:
        from microfacies.fitting.checks import word_findings

        renamed = (
            each | {key: decisions.rename(each[key]) for key in ("label", "predicted")}
            for each in disputed
            if not decisions.standing.get(each["specimen"], Standing()).decision
        )
        disputed = [each for each in renamed if each["label"] != each["predicted"]]
        stale = word_findings(run["checks"])
        notes = [note for note in notes if note not in stale]
        notes += word_findings(run["checks"] | {"disputed": disputed})
    return notes, [each for each in disputed or () if each["firm"]]
