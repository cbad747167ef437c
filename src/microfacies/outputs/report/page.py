"""The report: one HTML file that needs no network and no scripts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from microfacies.errors import round_decimals
from microfacies.outputs.evidence_map import AGAINST, FOR
from microfacies.outputs.report import plots, words
from microfacies.outputs.report.cards import find_worst_mistakes, make_cards
from microfacies.outputs.report.depth_logs import draw_logs
from microfacies.outputs.report.findings import state_findings
from microfacies.outputs.report.maps import ClassMap
from microfacies.outputs.report.picture_cache import PictureCache
from microfacies.outputs.report.review import (
    count_answers,
    find_status,
    list_changed_labels,
    rename_classes,
    update_checks,
)
from microfacies.outputs.report.rows import get_fact, has_answer
from microfacies.record import Row
from microfacies.results.answers import Answers
from microfacies.results.overwrite_guard import write_own
from microfacies.results.results import Results
from microfacies.results.rows import Rows
from microfacies.runtime.writing import remove_partials
from microfacies.targets.dunham import choose_colours, sort_classes
from microfacies.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")
_NO_COLOUR = "#999999"


def write_report(
    results: Results, path: Path, pictures: PictureCache, maps: Mapping[str, Sequence[ClassMap]]
) -> None:
    """Write the report of `results` to `path`, which is free or holds their earlier report."""
    run, rows = results.record, results.select_rows()
    pictures.reuse(path)
    decisions = results.decisions
    renamed = Rows(rename_classes(row, results) for row in rows) if decisions.history else rows
    logs, more_wells = draw_logs(results, rows, path.parent, pictures.runtime.store)
    notes, disputed = update_checks(results)
    changed, tally = list_changed_labels(results), count_answers(renamed if run.classes else ())
    own = Answers(results).classes
    # In the log's order, which decides the colours.
    present = [*own, *sort_classes({name for name, _ in tally if name} - set(own))]
    unit, view = run.nouns
    context: dict[str, Any] = {
        "run": run,
        "classes": run.classes,
        "unit": unit,
        "view": view,
        "subject": PurePath(run.data).name if run.data else "",
        "model_name": PurePath((run.model and run.model.path) or "").name,
        "colours": defaultdict(lambda: _NO_COLOUR, choose_colours(present)),
        "present": present,
        "model_classes": list(dict.fromkeys(map(decisions.rename, run.classes))),
        "rename": decisions.rename,
        "tints": {"for": FOR, "against": AGAINST},
        "findings": state_findings(results, renamed, len(changed)),
        "notes": notes,
        "disputed": disputed,
        "changed": changed,
        "tally": tally,
        "total": len(rows),
        "statuses": Counter(map(find_status, rows)),
        "read": sum(row["status"] != "failed" for row in rows),
        "with_answer": sum(map(has_answer, rows)),
        "cards": make_cards(results, rows, pictures, maps),
        "standing": decisions.standing,
        "logs": logs,
        "more_wells": more_wells,
        "get_fact": partial(get_fact, run=run),
        "hide_paths": partial(words.hide_paths, run=run),
    }
    if run.metrics:
        context["mistakes"] = find_worst_mistakes(results, rows, pictures)
        context["charts"] = {method: plots.plot_score(results, method) for method in run.metrics}
        curves = ((method, metrics.get("curves")) for method, metrics in run.metrics.items())
        context["curves"] = {method: plots.plot_training(own) for method, own in curves if own}
    elif not run.classes:
        context["estimates"] = plots.plot_estimates(run, rows)
    page = _load_templates().get_template("report.html").render(context)
    remove_partials(path)
    with write_own(path.parent, path) as unfinished:
        unfinished.write_bytes(page.encode(errors="replace"))


def _list_likeliest(row: Row, classes: Sequence[str], most: int) -> list[tuple[str, float]]:
    shares = ((name, row[f"p_{name}"]) for name in classes if f"p_{name}" in row)
    return sorted(shares, key=lambda share: -share[1])[:most]


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Keeps compiled templates, since compiling takes a tenth of a short run. They are code, so
    they go in Jinja's folder, which is the user's alone, and not in the work store."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _load_templates() -> jinja2.Environment:
    compiled = None
    with suppress(OSError, RuntimeError):  # There is no safe temporary folder.
        compiled = _CompiledTemplates(
            pattern=f"microfacies-{__version__}-{jinja2.__version__}-%s.cache"
        )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        bytecode_cache=compiled,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    formats = (name for name in vars(words) if name.startswith("format_"))
    environment.filters |= {name: getattr(words, name) for name in formats}
    environment.filters |= {"round_decimals": round_decimals, "list_likeliest": _list_likeliest}
    return environment
