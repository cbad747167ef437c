"""The report: one HTML file that needs no network and no scripts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from microfacies.errors import round_decimals
from microfacies.outputs.evidence_map import AGAINST, FOR
from microfacies.outputs.report import plots, words
from microfacies.outputs.report.cards import cards_of, worst_mistakes
from microfacies.outputs.report.depth_logs import draw_logs
from microfacies.outputs.report.findings import quantity, r2, verdict
from microfacies.outputs.report.maps import ClassMap
from microfacies.outputs.report.picture_cache import PictureCache
from microfacies.outputs.report.review import (
    count_answers,
    find_status,
    list_changed_labels,
    rename_classes,
    update_checks,
)
from microfacies.outputs.report.rows import first_rows, get_fact, has_answer
from microfacies.results.answers import Answers
from microfacies.results.overwrite_guard import writing_own
from microfacies.results.results import Results, Row
from microfacies.results.rows import Rows
from microfacies.runtime.atomic import sweep
from microfacies.targets.dunham import colours, in_order
from microfacies.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")
_NO_COLOUR = "#999999"
_OPENING = '<!DOCTYPE html><html lang="en"><head><meta name="generator" content="microfacies">'


def write_report(
    results: Results, path: Path, album: PictureCache, maps: Mapping[str, Sequence[ClassMap]]
) -> None:
    """Write the report of `results` to `path`, which is free or holds their earlier report."""
    run, rows = results.run, first_rows(results)
    album.reuse(path)
    renamed = (
        Rows(rename_classes(row, results) for row in rows) if results.decisions.history else rows
    )
    logs, more_wells = draw_logs(results, rows, path.parent, album.runtime.store)
    notes, disputed = update_checks(results)
    changed, tally = list_changed_labels(results), count_answers(renamed if run["classes"] else ())
    own = Answers(results).classes
    # In the log's order, which decides the colours.
    present = [*own, *in_order({name for name, _ in tally if name} - set(own))]
    unit, view = words.units(run)
    context = {
        "run": run,
        "classes": run["classes"],
        "unit": unit,
        "view": view,
        "subject": PurePath(run["data"]).name if run["data"] else "",
        "model_name": PurePath((run["model"] or {}).get("path") or "").name,
        "style": Markup((_TEMPLATES / "report.css").read_text(encoding="utf-8")),
        "colours": defaultdict(lambda: _NO_COLOUR, colours(present)),
        "present": present,
        "model_classes": list(dict.fromkeys(map(results.decisions.rename, run["classes"]))),
        "rename": results.decisions.rename,
        "tints": {"for": FOR, "against": AGAINST},
        "verdict": verdict(results, renamed, len(changed)),
        "notes": notes,
        "disputed": disputed,
        "changed": changed,
        "tally": tally,
        "total": len(rows),
        "statuses": Counter(map(find_status, rows)),
        "read": sum(row["status"] != "failed" for row in rows),
        "with_answer": sum(map(has_answer, rows)),
        "cards": cards_of(results, rows, album, maps),
        "standing": results.decisions.standing,
        "logs": logs,
        "more_wells": more_wells,
        "fact": partial(get_fact, run=run),
        "private": partial(words.without_paths, run=run),
    }
    if run["metrics"]:
        context |= _scores(results, rows, album)
    elif not run["classes"]:
        context["estimates"] = plots.estimates_chart(run, rows)
    page = _environment().get_template("report.html").render(context)
    sweep(path)
    with writing_own(path.parent, path) as unfinished:
        unfinished.write_bytes(_OPENING.encode() + page.encode(errors="replace"))


def _scores(results: Results, rows: Sequence[Row], album: PictureCache) -> dict[str, Any]:
    run = results.run
    return {
        "quantity": quantity(run),
        "mistakes": worst_mistakes(results, rows, album),
        "charts": {
            method: plots.referral_charts(results, method)
            if run["classes"]
            else [plots.cross_plot(results, method)]
            for method in run["metrics"]
        },
        "curves": {
            method: plots.training_charts(metrics["curves"])
            for method, metrics in run["metrics"].items()
            if metrics.get("curves")
        },
    }


def _likeliest(row: Row, classes: Sequence[str], most: int) -> list[tuple[str, float]]:
    shares = ((name, row[f"p_{name}"]) for name in classes if f"p_{name}" in row)
    return sorted(shares, key=lambda share: -share[1])[:most]


class _Compiled(jinja2.FileSystemBytecodeCache):
    """Compiling takes a tenth of a short run. This is code, so it stays out of the work store,
    which may be shared, and goes in Jinja's folder, which is the user's alone."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> jinja2.Environment:
    compiled = None
    with suppress(OSError, RuntimeError):  # There is no safe temporary folder.
        compiled = _Compiled(pattern=f"microfacies-{__version__}-{jinja2.__version__}-%s.cache")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        bytecode_cache=compiled,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    spellings = (
        words.percent,
        words.chance,
        words.span,
        words.number,
        words.counted,
        round_decimals,
        r2,
    )
    environment.filters |= {each.__name__: each for each in spellings}
    environment.filters |= {"likeliest": _likeliest}
    return environment
