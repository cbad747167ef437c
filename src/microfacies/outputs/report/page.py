"""The report: one HTML file that needs no network and no scripts."""

import base64
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from microfacies.catalog.sheets.columns import carried_as
from microfacies.logs.plot import log_svg
from microfacies.logs.wells import well_key
from microfacies.outputs.evidence_map import AGAINST, FOR
from microfacies.outputs.report import plots, words
from microfacies.outputs.report.cards import cards_of, worst_mistakes
from microfacies.outputs.report.findings import quantity, r2, verdict
from microfacies.outputs.report.maps import ClassMap
from microfacies.outputs.report.picture_cache import PictureCache
from microfacies.outputs.report.rows import Run, first_rows, has_answer
from microfacies.results.overwrite_guard import writing_own
from microfacies.results.results import Results, Row
from microfacies.results.rows import Rows
from microfacies.runtime.atomic import sweep
from microfacies.runtime.workstore import WorkStore, digest
from microfacies.targets.dunham import colours
from microfacies.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_WELLS = 12
_OPENING = '<!DOCTYPE html><html lang="en"><head><meta name="generator" content="microfacies">'


def write_report(
    results: Results, path: Path, album: PictureCache, maps: Mapping[str, Sequence[ClassMap]]
) -> None:
    run, rows = results.run, first_rows(results)
    decisions = {n: s.decision for n, s in results.decisions.standing.items() if s.decision}
    logs, more_wells = _logs(
        results, rows, path.parent, results.decisions.history, album.runtime.store
    )
    unit, view = words.units(run)
    context = {
        "run": run,
        "classes": run["classes"],
        "unit": unit,
        "view": view,
        "subject": PurePath(run["data"]).name if run["data"] else "",
        "model_name": PurePath((run["model"] or {}).get("path") or "").name,
        "style": Markup((_TEMPLATES / "report.css").read_text(encoding="utf-8")),
        "colours": colours(run["classes"]),
        "tints": {"for": FOR, "against": AGAINST},
        "verdict": verdict(run, rows),
        "total": len(rows),
        "statuses": Counter(row["status"] for row in rows),
        "with_answer": sum(map(has_answer, rows)),
        "cards": cards_of(results, rows, album, maps),
        "decisions": decisions,
        "logs": logs,
        "more_wells": more_wells,
        "carried": partial(_carried, run=run),
        "private": partial(words.without_paths, run=run),
    }
    context |= _scores(results, rows, album) if run["metrics"] else _answers(run, rows)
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


def _answers(run: Run, rows: Sequence[Row]) -> dict[str, Any]:
    if not run["classes"]:
        return {"estimates": plots.estimates_chart(run, rows)}
    return {"tally": Counter((row["predicted"], row["status"]) for row in rows if has_answer(row))}


def _logs(
    results: Results, rows: Rows, folder: Path, decisions: object, store: WorkStore
) -> tuple[list[tuple[str, Markup]], int]:
    """The first wells' plots, and how many wells are left out. Drawing one loads matplotlib."""
    run = results.run
    if not (run["sheet"] or run["sheet_rows"]):
        return [], 0
    wells = list(dict.fromkeys(_well(row, run) for row in rows))
    unscored = run.get("unscored") or []
    if more := set(wells[_MOST_WELLS:]):
        rows = Rows(row for row in rows if _well(row, run) not in more)
        unscored = [row for row in unscored if _well(row, run) not in more]
    run = run | {"unscored": unscored, "examples": None}
    key = digest("report logs 1", json.dumps(run).encode(), decisions, *map(digest, rows))
    if kept := store.get(key):
        drawn = json.loads(kept)
    elif drawn := log_svg(Results(run, rows, decisions=results.decisions), folder):
        store.put(key, json.dumps(drawn).encode())
    # Inside HTML an SVG needs no namespaces, and they read like links.
    bare = partial(re.sub, r' xmlns(:xlink)?="[^"]*"', "", count=2)
    return [(name, Markup(bare(svg))) for name, svg in drawn], len(more) if drawn else 0


def _well(row: Row, run: Run) -> str:
    return well_key(_carried(row, "well", run))


def _carried(row: Row, role: str, run: Run) -> str:
    return str(row.get(carried_as(role, row, run["headers"])) or "")


def _address(jpeg: bytes) -> Markup:
    return Markup("data:image/jpeg;base64," + base64.b64encode(jpeg).decode())


def _likeliest(row: Row, classes: Sequence[str], most: int) -> list[tuple[str, float]]:
    return sorted(((name, row[f"p_{name}"]) for name in classes), key=lambda p: -p[1])[:most]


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
    spellings = (words.percent, words.chance, words.span, words.number, words.counted, r2)
    environment.filters |= {each.__name__: each for each in spellings}
    environment.filters |= {"address": _address, "likeliest": _likeliest}
    return environment
