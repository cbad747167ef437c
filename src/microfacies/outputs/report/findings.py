"""What a run comes to, in plain words. A score never goes without how it was earned."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from microfacies.errors import join_names
from microfacies.outputs.report.review import find_status
from microfacies.outputs.report.rows import compare_with_label, has_answer
from microfacies.outputs.report.words import (
    format_count,
    format_interval,
    format_number,
    format_percent,
    format_r2,
)
from microfacies.record import Row, Run, Scoring
from microfacies.results.results import Results
from microfacies.targets.metrics import beats_baseline

#: With fewer specimens than this, a score is called rough.
_FEW = 30


class Findings(NamedTuple):
    """The words at the top of the report."""

    headline: str
    #: Each is a title and its sentences.
    points: list[tuple[str, str]]


def state_findings(results: Results, rows: Sequence[Row], changed: int) -> Findings:
    """Sum up a run with these `rows`, one a specimen, whose review `changed` so many labels."""
    run = results.record
    headline, points = _describe_scores(run) if run.metrics else _describe_answers(run, rows)
    review = _describe_review(results, changed)
    return Findings(headline, [("Review", review)] * bool(review) + points)


def _describe_review(results: Results, changed: int) -> str:
    run, decisions = results.record, results.decisions
    decided = [each.decision for each in decisions.standing.values() if each.decision]
    sentences = []
    if decided:
        who = join_names(dict.fromkeys(decision.who for decision in decided), 5)
        sentences.append(f"{format_count(len(decided), run.nouns[0])} decided, by {who}.")
    if changed:
        sentences.append(f"That changed {format_count(changed, 'label')}.")
    names = ((name, decisions.rename(name)) for name in run.classes)
    sentences += [f"{old} is now {new}." for old, new in names if old != new]
    if sentences and run.metrics:
        sentences.append("The scores are the model's own, against the labels as they were before.")
    return " ".join(sentences)


def _describe_scores(run: Run) -> Findings:
    """The findings of `evaluate`, on its first method."""
    method, metrics = next(iter(run.metrics.items()))
    pooled, unit = metrics["specimens"], run.nouns[0]
    scored, tests = run.scored.specimens, pooled["count"]
    unseen = format_count(scored, f"unseen {unit}")
    who = f"The {method} method" if len(run.metrics) > 1 else "The model"
    if run.classes:
        right = round(pooled["accuracy"] * tests)
        share = f"{right:,}" if tests == scored else format_percent(pooled["accuracy"])
        headline = f"{who} named {share} of {unseen} correctly."
    else:
        explained = (
            f"explains {format_percent(pooled['r2'])}" if pooled["r2"] > 0 else "explains none"
        )
        headline = f"{who} {explained} of the variation in {run.target.scored_name} among {unseen}."
    if not beats_baseline(pooled):
        headline += " That is not clearly better than a guess."
    how = f"{run.scoring}."
    if not run.ungrouped:
        how += f" No answer comes from a model that had learnt from that {unit}."
    if tests != scored:
        how += f" Several models tested each {unit}, so the counts are of {tests:,} tests."
    if missing := len(run.failed) + len(run.left_out):
        how += f" Not in the score: {format_count(missing, unit)}; see the notes."
    points = [("What it means", _explain_score(run, pooled)), ("How it was scored", how)]
    if len(run.metrics) > 1:
        points.append(("Other methods", _compare_methods(run)))
    return Findings(headline, [*points, ("Limits", _state_limits(run, scored))])


def _explain_score(run: Run, pooled: Mapping[str, Any]) -> str:
    if not run.classes:
        name, is_log = run.target.name, run.target.log
        errors = pooled["mae"], pooled["median_baseline_mae"]
        error, guess = (format_number(10 ** min(each, 300) if is_log else each) for each in errors)
        if not is_log:
            return (
                f"An estimate of {name} is off by {error} on average, against {guess} for always "
                "naming the median. Use each with its interval."
            )
        return (
            f"An estimate of {name} is typically off by a factor of {error}, against {guess} for "
            "always naming the median. R² and the errors are of the base-10 logarithm."
        )
    likely = format_interval(pooled["accuracy_interval"])
    text = f"On more rock like this, expect {likely} of the answers to be right."
    present = {name: own for name, own in pooled["classes"].items() if own["count"]}
    name, own = min(present.items(), key=lambda each: each[1]["recall"])
    if own["recall"] < 1 and len(present) > 1:
        found = round(own["recall"] * own["count"])
        text += f" The weakest class is {name}, with {found:,} of {own['count']:,} found."
    return text


def _compare_methods(run: Run) -> str:
    name, spelled = ("accuracy", format_percent) if run.classes else ("r2", format_r2)
    scores = {method: metrics["specimens"] for method, metrics in run.metrics.items()}
    best, second, *_ = sorted(scores, key=lambda method: -scores[method][name])
    each = ", ".join(f"{method} {spelled(own[name])}" for method, own in scores.items())
    judged = f"The intervals of {best} and {second} overlap, so their order is not certain."
    if scores[best][f"{name}_interval"][0] > scores[second][f"{name}_interval"][1]:
        judged = f"{best} is clearly ahead."
    return f"{'Accuracy' if run.classes else 'R²'} on the same folds: {each}. {judged}"


def _state_limits(run: Scoring, scored: int) -> str:
    text = (
        "A 95% interval allows only for which specimens happened to be scored. It does not cover "
        "wrong labels, nor another formation, laboratory or instrument, where scores usually fall."
    )
    if run.ungrouped:
        text += " If several files show one specimen, this score is too high."
    if scored < _FEW:
        text += f" With only {scored} scored, every figure is rough."
    return text


def _describe_answers(run: Run, rows: Sequence[Row]) -> Findings:
    """The findings of `predict`."""
    counts, unit = Counter(map(find_status, rows)), run.nouns[0]
    accepted, total = counts["accepted"] + counts["reviewed"], len(rows)
    undecided = [row for row in rows if row["answer_source"] != "review"]
    settled = "a reviewed or accepted" if counts["reviewed"] else "an accepted"
    if total == 1:
        headline = _describe_one(run, rows[0])
    elif accepted == total:
        headline = f"All {total:,} {unit}s have {settled} answer."
    elif counts["unfamiliar"] > total / 2:
        headline = (
            f"This model does not suit this rock: {counts['unfamiliar']:,} of {total:,} {unit}s "
            "are unlike what it learnt from."
        )
    else:
        headline = (
            f"{accepted:,} of {total:,} {unit}s {'has' if accepted == 1 else 'have'} {settled} "
            f"answer. {total - accepted:,} need{'s' * (total - accepted == 1)} a closer look."
        )
    points, answered = [], filter(has_answer, undecided)
    if counts["accepted"] and counts["unfamiliar"] > total / 2:
        text = "Among so much unfamiliar rock, doubt the accepted answers too."
        points.append(("Take care", text))
    if run.classes and (mixed := [r["specimen"] for r in answered if r["mixed"]]):
        points.append(("Mixed rock", f"More than one class in {join_names(mixed, 5)}."))
    if at_odds := [r["specimen"] for r in undecided if compare_with_label(r, run) is False]:
        what = "is not the model's class" if run.classes else "is outside the interval"
        points.append(("Against the labels", f"The label {what} for {join_names(at_odds, 5)}."))
    if labelled := sum(row["answer_source"] == "label" for row in undecided):
        text = "In the tables and the log, a label wins over the model. It is the answer for"
        points.append(("Labels", f"{text} {format_count(labelled, unit)}."))
    return Findings(headline, points + _describe_track_record(run))


def _describe_one(run: Run, row: Row) -> str:
    unit = run.nouns[0]
    if row["answer_source"] == "review":
        answer = row["answer"] or "not recognisable"
        return f"This {unit} is {answer}, as {row['review_by']} decided."
    if not has_answer(row):
        return f"This {unit} gets no answer, as {row['reason']}."
    answer = (
        f"looks like {row['mixed'] or row['predicted']}"
        if run.classes
        else f"has an estimated {run.target.name} of {format_number(row['predicted'])}"
    )
    doubt = f", but needs review, as {row['reason']}" if row["status"] == "review" else ""
    return f"This {unit} {answer}{doubt}."


def _describe_track_record(run: Run) -> list[tuple[str, str]]:
    """The saved model's own score, from when it was trained."""
    model, title = run.model, "Track record"
    if run.find_notes("synthetic"):
        return [(title, "None on real rock.")]
    if not (model and model.metrics):
        return [(title, "The model has no score, so nothing is known of how often it is right.")]
    pooled, (unit, view) = model.metrics["specimens"], run.nouns
    unseen = format_count(pooled["count"], f"unseen {unit}")
    if run.classes:
        right, guess = map(format_percent, (pooled["accuracy"], pooled["majority_baseline"]))
        likely = format_interval(pooled["accuracy_interval"])
        score = (
            f"named {right} of {unseen} correctly (95% interval {likely}), against {guess} for "
            "always naming the commonest class"
        )
    else:
        fit, low, high = map(format_r2, (pooled["r2"], *pooled["r2_interval"]))
        error, guess = map(format_number, (pooled["mae"], pooled["median_baseline_mae"]))
        score = (
            f"estimated {run.target.scored_name} for {unseen} with R² {fit} (95% interval {low} to "
            f"{high}) and a mean error of {error}, against {guess} for always naming the median. "
            f"Its 90% intervals held {format_percent(pooled['coverage'])} of the values"
        )
    if run.classes and (single := model.metrics["views"])["count"] > pooled["count"]:
        score += f". From one {view} alone, {format_percent(single['accuracy'])} were right"
    if not beats_baseline(pooled):
        score += ". That is not clearly better than a guess, so it accepts nothing"
    return [
        (title, f"When it was trained, the model {score}."),
        ("How it was scored", f"{model.scoring}."),
        ("Limits", f"That score is not of this rock. {_state_limits(model, pooled['count'])}"),
    ]
