"""The steps of cross-validation that `train` and `evaluate` share, and what they record."""

from collections.abc import Sequence
from itertools import compress

from microfacies.api.inputs import make_layout, make_recipe
from microfacies.api.run_record import start_record
from microfacies.catalog.build import Data, build_catalog
from microfacies.embedding.bar_scale import scale_by_bars
from microfacies.errors import join_names
from microfacies.fitting.checks import check_class_folders, check_training_set, word_findings
from microfacies.fitting.fitted import SYNTHETIC_NOTICE
from microfacies.fitting.folds import Folds, make_folds
from microfacies.fitting.scores import count_scored, score_trials
from microfacies.fitting.study import LabelledCollection, Study
from microfacies.fitting.trials import Trial, refer_all
from microfacies.options import FitOptions
from microfacies.record import Note, Run, Scored, TargetRecord
from microfacies.runtime.resources import Runtime
from microfacies.targets.metrics import find_baseline_doubt
from microfacies.views.view import Recipe


def open_collection(
    command: str, data: Data, names: list[str], options: FitOptions, runtime: Runtime, **own: bool
) -> tuple[LabelledCollection, Run]:
    """The labelled specimens, ready for the methods in `names`, and the start of the record."""
    catalog = build_catalog(data, options.get("labels"), make_layout(options), labelled=True)
    catalog = scale_by_bars(catalog, runtime, options.get("bar_um"), options.get("bars"))
    run = start_record(command, catalog, options, **own, method=names)
    recipe = make_recipe(options, Recipe(catalog.kind))
    collection = LabelledCollection(catalog, names, recipe, options, runtime)
    run.notes[:0] = [Note(SYNTHETIC_NOTICE, "synthetic")] * collection.is_synthetic
    run.left_out |= dict.fromkeys(collection.unlabelled, "it has no label")
    return collection, run


def plan_folds(
    collection: LabelledCollection, run: Run, options: FitOptions, validated: bool
) -> Folds:
    """Make the folds, and record them and the target. If `validated`, a fit stops on one."""
    specimens, grouping, target = collection.specimens, collection.grouping, collection.target
    run.notes += collection.notes
    run.classes = list(target.names)
    run.target = TargetRecord(run.headers.get("label", "label"), **target.describe())
    run.rule = target.apply_options(options).to_json().get("rule")
    if between := [s.label for s in specimens if target.is_transitional(s.label or "")]:
        run.notes.append(
            f"{len(between)} specimens lie between two textures "
            f"({join_names(dict.fromkeys(between))}). They are not learnt from, and are scored "
            "apart, as right for either texture."
        )
    wanted = options.get("folds")
    folds = make_folds(specimens, target, grouping.groups, wanted, 2 + validated, run.seed)
    run.notes += folds.notes
    run.scheme = f"{len(folds.names)} {'nested ' * run.settings.get('nested', False)}folds"
    run.grouping, run.ungrouped = grouping.rule, grouping.is_ungrouped
    labels = [target.parse_label(specimen.label or "") for specimen in specimens]
    tested = set(compress(labels, folds.of >= 0))
    for specimen, label in compress(zip(specimens, labels, strict=True), folds.of < 0):
        run.left_out[specimen.name] = (
            f'its class, "{label}", is too small to score'
            if target.names and label not in tested
            else "the sheet gives it no fold"
        )
    return folds


def record_score(
    run: Run, name: str, study: Study, trials: list[Trial], nested: bool
) -> list[Trial]:
    """Score the trials. Where they do not beat the baseline, give them back with none accepted."""
    run.metrics[name] = score_trials(study, trials, nested)
    if doubt := find_baseline_doubt(run.metrics[name]):
        trials = [refer_all(trial, doubt) for trial in trials]
        run.metrics[name] = score_trials(study, trials, nested)
        run.notes.append(
            f"{name} accepts nothing, because {doubt}. Check the labels, or add specimens."
        )
    return trials


def record_checks(
    run: Run, collection: LabelledCollection, study: Study, trials: Sequence[Trial]
) -> None:
    """Record how much was scored, and what casts doubt on the labels or on the score."""
    answers = dict(pair for trial in reversed(trials) for pair in trial.tested).values()
    run.checks = check_training_set(study, list(answers), collection.grouping.duplicates)
    run.notes += [Note(text, "check") for text in word_findings(run.checks)]
    run.scored = Scored(**count_scored(answers))
    tested = [at for trial in trials for at in trial.split.test]
    if (groups := len(set(study.specimen_groups[tested]))) <= run.scored.specimens / 2 > 0:
        run.notes.append(
            f"These files look like {groups} specimens, and were held out as such, but each file "
            "is scored by itself. To pool them, give a sheet with a specimen column."
        )
    run.notes += check_class_folders(study)
