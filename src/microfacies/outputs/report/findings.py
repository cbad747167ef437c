"""What a run comes to, in plain words. A score never goes without how it was earned."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from microfacies.errors import join_names
from microfacies.fitting.fitted import SYNTHETIC_NOTICE
from microfacies.outputs.report.review import find_status
from microfacies.outputs.report.rows import Run, agrees, has_answer
from microfacies.outputs.report.words import counted, number, percent, span, units
from microfacies.results.results import Results, Row
from microfacies.targets.metrics import beats_baseline

#: With fewer specimens than this, a score is called rough.
_FEW = 30


@dataclass(frozen=True)
class Verdict:
    headline: str
    #: Each is a title and its sentences.
    points: list[tuple[str, str]]
    #: Each is a figure, what it is, and a line of small print.
    figures: list[tuple[str, str, str]] = field(default_factory=list)


def verdict(results: Results, rows: Sequence[Row], changed: int) -> Verdict:
    """`rows` has one for each specimen, and the review has `changed` so many of their labels."""
    run = results.run
    found = _of_scores(run) if run["metrics"] else _of_answers(run, rows)
    review = _describe_review(results, changed)
    return replace(found, points=[("Review", review), *found.points]) if review else found


def _describe_review(results: Results, changed: int) -> str:
    run, decisions = results.run, results.decisions
    decided = [each.decision for each in decisions.standing.values() if each.decision]
    sentences = []
    if decided:
        who = join_names(dict.fromkeys(decision.who for decision in decided), 5)
        sentences.append(f"{counted(len(decided), units(run)[0])} decided, by {who}.")
    if changed:
        sentences.append(f"That changed {counted(changed, 'label')}.")
    names = ((name, decisions.rename(name)) for name in run["classes"])
    sentences += [f"{old} is now {new}." for old, new in names if old != new]
    if sentences and run["metrics"]:
        sentences.append("The scores are the model's own, against the labels as they were before.")
    return " ".join(sentences)


def _of_scores(run: Run) -> Verdict:
    method, metrics = next(iter(run["metrics"].items()))
    pooled, decided, unit = metrics["specimens"], metrics["decisions"], units(run)[0]
    scored, tests = run["scored"]["specimens"], pooled["count"]
    unseen = counted(scored, f"unseen {unit}")
    who = f"The {method} method" if len(run["metrics"]) > 1 else "The model"
    if run["classes"]:
        right = round(pooled["accuracy"] * tests)
        share = f"{right:,}" if tests == scored else percent(pooled["accuracy"])
        headline = f"{who} named {share} of {unseen} correctly."
        accepted = decided["accepted"]
        figures = [
            (
                percent(pooled["accuracy"]),
                f"right, per {unit}",
                f"95% interval {span(pooled['accuracy_interval'])}",
            ),
            (
                percent(pooled["majority_baseline"]),
                "right without a model",
                "by naming the commonest class",
            ),
            (
                percent(accepted / tests),
                "accepted",
                f"{tests - accepted:,} of {tests:,} left to a geologist",
            ),
            (
                percent(decided["accepted_right"] / accepted if accepted else None),
                "of the accepted are right",
                f"{decided['accepted_right']:,} of {accepted:,}",
            ),
        ]
    else:
        explained = f"explains {percent(pooled['r2'])}" if pooled["r2"] > 0 else "explains none"
        headline = f"{who} {explained} of the variation in {quantity(run)} among {unseen}."
        figures = [
            (
                r2(pooled["r2"]),
                "R²",
                "95% interval {} to {}".format(*map(r2, pooled["r2_interval"])),
            ),
            (
                number(pooled["mae"]),
                "mean absolute error",
                "95% interval {} to {}".format(*map(number, pooled["mae_interval"])),
            ),
            (
                number(pooled["median_baseline_mae"]),
                "error without a model",
                "by naming the median",
            ),
            (percent(pooled["coverage"]), "inside their interval", "which aims at 90%"),
        ]
    if not beats_baseline(pooled):
        headline += " That is not clearly better than a guess."
    how = _how(run)
    if not run["ungrouped"]:
        how += f" No answer comes from a model that had learnt from that {unit}."
    if tests != scored:
        how += f" Several models tested each {unit}, so the counts are of {tests:,} tests."
    if missing := len(run["failed"]) + len(run["left_out"]):
        how += f" Not in the score: {counted(missing, unit)}; see the notes."
    points = [("What it means", _meaning(run, pooled)), ("How it was scored", how)]
    if len(run["metrics"]) > 1:
        points.append(("Other methods", _others(run)))
    return Verdict(headline, [*points, ("Limits", _limits(run, scored))], figures)


def quantity(run: Run) -> str:
    """What a number's metrics are of."""
    return f"{'log10 ' * run['target']['log']}{run['target']['name']}"


def r2(value: float) -> str:
    return f"{value:.2f}".replace("-", "−")


def _meaning(run: Run, pooled: Run) -> str:
    if not run["classes"]:
        error, guess = pooled["mae"], pooled["median_baseline_mae"]
        if not run["target"]["log"]:
            return (
                f"An estimate of {quantity(run)} is off by {number(error)} on average, against "
                f"{number(guess)} for always naming the median. Use each with its interval."
            )
        return (
            f"An estimate of {run['target']['name']} is typically off by a factor of "
            f"{_factor(error)}, against {_factor(guess)} for always naming the median. R² and the "
            "errors are of the base-10 logarithm."
        )
    likely = span(pooled["accuracy_interval"])
    text = f"On more rock like this, expect {likely} of the answers to be right."
    present = {name: own for name, own in pooled["classes"].items() if own["count"]}
    name, own = min(present.items(), key=lambda each: each[1]["recall"])
    if own["recall"] < 1 and len(present) > 1:
        found = round(own["recall"] * own["count"])
        text += f" The weakest class is {name}, with {found:,} of {own['count']:,} found."
    return text


def _factor(log_error: float) -> str:
    return number(10 ** min(log_error, 300))


def _how(record: Run) -> str:
    return f"{record['scheme']}; {record['grouping']}."


def _others(run: Run) -> str:
    name, spelled = ("accuracy", percent) if run["classes"] else ("r2", r2)
    scores = {method: metrics["specimens"] for method, metrics in run["metrics"].items()}
    best, second, *_ = sorted(scores, key=lambda method: -scores[method][name])
    each = ", ".join(f"{method} {spelled(own[name])}" for method, own in scores.items())
    ahead = scores[best][f"{name}_interval"][0] > scores[second][f"{name}_interval"][1]
    judged = (
        f"{best} is clearly ahead."
        if ahead
        else f"The intervals of {best} and {second} overlap, so their order is not certain."
    )
    return f"{'Accuracy' if run['classes'] else 'R²'} on the same folds: {each}. {judged}"


def _limits(run: Run, scored: int) -> str:
    text = (
        "A 95% interval allows only for which specimens happened to be scored. It does not cover "
        "wrong labels, nor another formation, laboratory or instrument, where scores usually fall."
    )
    if run["ungrouped"]:
        text += " If several files show one specimen, this score is too high."
    if scored < _FEW:
        text += f" With only {scored} scored, every figure is rough."
    return text


def _of_answers(run: Run, rows: Sequence[Row]) -> Verdict:
    counts, unit = Counter(map(find_status, rows)), units(run)[0]
    accepted, total = counts["accepted"] + counts["reviewed"], len(rows)
    undecided = [row for row in rows if row["answer_source"] != "review"]
    settled = "a reviewed or accepted" if counts["reviewed"] else "an accepted"
    if total == 1:
        headline = _of_one(run, rows[0])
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
    figures = [
        (f"{counts['accepted']:,}", "accepted", "the model is not in doubt"),
        (f"{counts['review']:,}", "to review", "a geologist should decide"),
        (f"{counts['unfamiliar']:,}", "unfamiliar", "unlike the training set: no answer"),
        (f"{counts['failed']:,}", "failed", "could not be read"),
    ]
    if counts["reviewed"]:
        figures.insert(0, (f"{counts['reviewed']:,}", "reviewed", "a geologist has decided"))
    points = []
    if counts["accepted"] and counts["unfamiliar"] > total / 2:
        points.append(
            ("Take care", "Among so much unfamiliar rock, doubt the accepted answers too.")
        )
    if mixed := [
        r["specimen"] for r in undecided if run["classes"] and has_answer(r) and r["mixed"]
    ]:
        points.append(("Mixed rock", f"More than one class in {join_names(mixed, 5)}."))
    if at_odds := [r["specimen"] for r in undecided if agrees(r, run) is False]:
        what = "is not the model's class" if run["classes"] else "is outside the interval"
        points.append(("Against the labels", f"The label {what} for {join_names(at_odds, 5)}."))
    if labelled := sum(row["answer_source"] == "label" for row in undecided):
        text = "In the tables and the log, a label wins over the model. It is the answer for"
        points.append(("Labels", f"{text} {counted(labelled, unit)}."))
    return Verdict(headline, points + _trust(run), figures)


def _of_one(run: Run, row: Row) -> str:
    unit = units(run)[0]
    if row["answer_source"] == "review":
        return (
            f"This {unit} is {row['answer'] or 'not recognisable'}, as {row['review_by']} decided."
        )
    if not has_answer(row):
        return f"This {unit} gets no answer, as {row['reason']}."
    answer = (
        f"looks like {row['mixed'] or row['predicted']}"
        if run["classes"]
        else f"has an estimated {run['target']['name']} of {number(row['predicted'])}"
    )
    doubt = f", but needs review, as {row['reason']}" if row["status"] == "review" else ""
    return f"This {unit} {answer}{doubt}."


def _trust(run: Run) -> list[tuple[str, str]]:
    """The saved model's own score, from when it was trained."""
    model, title = run["model"], "Track record"
    if model.get("synthetic"):
        return [(title, f"None on real rock. {SYNTHETIC_NOTICE}")]
    if not model["metrics"]:
        return [(title, "The model has no score, so nothing is known of how often it is right.")]
    pooled = model["metrics"]["specimens"]
    unseen = counted(pooled["count"], f"unseen {units(run)[0]}")
    if run["classes"]:
        score = (
            f"named {percent(pooled['accuracy'])} of {unseen} correctly (95% interval "
            f"{span(pooled['accuracy_interval'])}), against {percent(pooled['majority_baseline'])} "
            "for always naming the commonest class"
        )
    else:
        score = (
            f"estimated {quantity(run)} for {unseen} with R² {r2(pooled['r2'])} (95% interval "
            f"{' to '.join(map(r2, pooled['r2_interval']))}) and a mean error of "
            f"{number(pooled['mae'])}, against {number(pooled['median_baseline_mae'])} for always "
            f"naming the median. Its 90% intervals held {percent(pooled['coverage'])} of the values"
        )
    if run["classes"] and (single := model["metrics"]["views"])["count"] > pooled["count"]:
        score += f". From one {units(run)[1]} alone, {percent(single['accuracy'])} were right"
    weak = (
        ""
        if beats_baseline(pooled)
        else " That is not clearly better than a guess, so it accepts nothing."
    )
    return [
        (title, f"When it was trained, the model {score}.{weak}"),
        ("How it was scored", _how(model)),
        ("Limits", f"That score is not of this rock. {_limits(model, pooled['count'])}"),
    ]
