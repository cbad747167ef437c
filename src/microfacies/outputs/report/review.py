"""What a review changes in the report: class names, the specimens' standing, and the notes."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from microfacies.catalog.specimen import spelling_key
from microfacies.record import Row
from microfacies.results.answers import Answers, list_specimens
from microfacies.results.decisions import Standing
from microfacies.results.results import Results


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
        shares = [(name, row.pop(prefix + name, None)) for name in results.record.classes]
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


def list_changed_labels(results: Results) -> list[tuple[str, str, Any, Standing]]:
    """Each specimen whose label the review replaced: its name, old label, answer and standing."""
    decisions, answers, changed = results.decisions, Answers(results), []
    for row in list_specimens(results) if decisions.standing else ():
        own = decisions.standing.get(row["specimen"], Standing())
        if own.decision and (before := own.decision.previous or row.get("label")):
            old, new = decisions.rename(before), own.decision.label or ""
            if spelling_key(old) != spelling_key(new):
                changed.append((row["specimen"], before, answers.decide(row).answer, own))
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
    run, decisions = results.record, results.decisions
    notes, disputed = [*decisions.notes, *run.notes], run.checks.get("disputed")
    if disputed and decisions.history:
        from microfacies.fitting.checks import word_findings

        renamed = (
            each | {key: decisions.rename(each[key]) for key in ("label", "predicted")}
            for each in disputed
            if not decisions.standing.get(each["specimen"], Standing()).decision
        )
        disputed = [each for each in renamed if each["label"] != each["predicted"]]
        notes = decisions.notes + run.omit_notes("check")
        notes += word_findings(run.checks | {"disputed": disputed})
    return notes, [each for each in disputed or () if each["firm"]]
