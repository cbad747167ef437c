"""The one table of options. Keywords, flags, choices, ranges, defaults and help all come from it.

To add an option, give it a field and a docstring here, and read it where it is needed. Editors
show that docstring, and so do `help` and `--help`, where a class's docstring heads its options.
Nothing here may import NumPy, so that `microfacies --help` stays quick.
"""

import ast
import inspect
import os
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, Literal, TypedDict, get_args, get_origin

PathLike = str | os.PathLike[str]
#: A sheet, or for arrays their labels in order or by specimen name.
Labels = PathLike | Collection[object]


@dataclass(frozen=True)
class Option:
    """A keyword of the verbs, and the flag of the same name."""

    #: What stands for its value in `--help`.
    metavar: str | None = None
    default: Any = None
    limits: tuple[float, float] | None = None
    #: The column that it names, as `catalog.sheets.columns` knows it.
    role: str | None = None
    # The rest is read from its field.
    name: str = ""
    annotation: Any = None
    meaning: str = ""
    heading: str | None = None

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def choices(self) -> tuple[str, ...]:
        types = (self.annotation, *get_args(self.annotation))
        return next((get_args(each) for each in types if get_origin(each) is Literal), ())

    @property
    def allowed(self) -> str:
        """Its range or its choices in words, or nothing where it has neither."""
        return "{} to {}".format(*self.limits) if self.limits else " or ".join(self.choices)

    @property
    def help(self) -> str:
        has_default = self.default is not None and self.annotation is not bool
        facts = "; ".join(filter(None, (self.allowed, f"default {self.default}" * has_default)))
        return f"{self.meaning[:-1]} ({facts})." if facts else self.meaning


class ProgressOptions(TypedDict, total=False):
    progress: Annotated[Any, Option()]
    """A `microfacies.runtime.progress.Progress` to report to. Without it, a verb is silent."""


class JobOptions(ProgressOptions, total=False):
    jobs: Annotated[int | None, Option("N")]
    """Cores to use, if not all. Results do not depend on it."""


class SourceOptions(TypedDict, total=False):
    """Data"""

    labels: Annotated[Labels | None, Option("SHEET")]
    """A CSV, TSV or xlsx sheet of paths, with their labels, specimens, depths and the like."""
    kind: Annotated[Literal["thin-section", "ct"] | None, Option("KIND")]
    """What the images are, where the files leave it open."""
    specimens: Annotated[Literal["files", "folders"] | None, Option("WHAT")]
    """What one specimen is."""
    pixel_size_um: Annotated[float | None, Option("X")]
    """Pixel or voxel size, in micrometres."""
    bar_um: Annotated[float | str | None, Option("X")]
    """The scale bars' length: micrometres, or as in 1mm."""
    bars: Annotated[PathLike | None, Option("FILE")]
    """The bars.csv from inspect, with each bar's length."""


class ColumnOptions(TypedDict, total=False):
    """Sheet columns"""

    target: Annotated[str | None, Option("NAME", role="label")]
    """The column of labels, if not "label"."""
    path_column: Annotated[str | None, Option("NAME", role="path")]
    """The column of files or folders, if not "path"."""
    specimen_column: Annotated[str | None, Option("NAME", role="specimen")]
    """The column of specimen names, if not "specimen"."""
    fold_column: Annotated[str | None, Option("NAME", role="fold")]
    """The column of fixed folds, if not "fold"."""
    pixel_size_column: Annotated[str | None, Option("NAME", role="pixel_size_um")]
    """The column of pixel sizes, if not "pixel_size_um"."""
    light_column: Annotated[str | None, Option("NAME", role="light")]
    """The column of plane or crossed polars, if not "light"."""
    objective_column: Annotated[str | None, Option("NAME", role="objective")]
    """The column of objectives, such as 10X, if not "objective"."""


class WellOptions(TypedDict, total=False):
    """Sheet columns"""

    well_column: Annotated[str | None, Option("NAME", role="well")]
    """The column of wells, if not "well"."""
    depth_column: Annotated[str | None, Option("NAME", role="depth")]
    """The column of depths, if not "depth"."""


class ScanOptions(TypedDict, total=False):
    """Micro-CT"""

    slices: Annotated[int | None, Option("N", 100, (1, 10_000))]
    """Equally spaced slices from each plug."""
    axis: Annotated[Literal["z", "y", "x"] | None, Option("AXIS", "z")]
    """The plug's long axis in the stack."""
    raw_shape: Annotated[str | None, Option("XxYxZ")]
    """A RAW file's columns, rows and slices."""
    raw_dtype: Annotated[str | None, Option("TYPE")]
    """A RAW file's type, such as uint16 or >u2."""
    raw_offset: Annotated[int | None, Option("N")]
    """Bytes before a RAW file's first voxel."""
    variable: Annotated[str | None, Option("NAME")]
    """The HDF5 or NetCDF dataset that holds the scan."""


class DataOptions(SourceOptions, ColumnOptions, WellOptions, ScanOptions, JobOptions, total=False):
    cluster: Annotated[str | None, Option("ADDRESS")]
    """Read specimens on this Dask scheduler's workers."""


class AnswerOptions(DataOptions, total=False):
    """Referral"""

    max_error: Annotated[float | None, Option("RATE", None, (0.001, 0.5))]
    """Refer enough that at most this share of accepted answers is wrong."""
    min_confidence: Annotated[float | None, Option("P", 0.55, (0, 1))]
    """Refer at this probability or under."""
    min_lead: Annotated[float | None, Option("P", 0.4, (0, 1))]
    """Refer under this lead on the second class."""
    mixed_lead: Annotated[float | None, Option("P", 0.2, (0, 1))]
    """Name a Dunham mixture under this lead."""


class MethodOptions(TypedDict, total=False):
    """Methods"""

    backbone: Annotated[str | None, Option("NAME")]
    """A timm model's name, or its folder."""
    native_size: Annotated[bool, Option(default=False)]
    """Networks: do not resize to 256×256."""
    max_epochs: Annotated[int, Option("N", 100, (1, 100_000))]
    """Networks and mlp: the most epochs."""
    batch_size: Annotated[int, Option("N", 32, (1, 4096))]
    """Networks and mlp: images in a batch."""
    patience: Annotated[int, Option("N", 10, (1, 100_000))]
    """Networks and mlp: stop after this many checks without gain."""
    device: Annotated[Literal["auto", "cpu", "cuda"], Option("DEVICE", "auto")]
    """Networks: what to train on."""


class FitOptions(AnswerOptions, MethodOptions, total=False):
    """Fitting"""

    task: Annotated[Literal["classes", "number"] | None, Option("TASK")]
    """What to predict, where the labels leave it open."""
    log_target: Annotated[bool | None, Option()]
    """Fit the logarithm of a number. By default, that is done where it is skewed."""
    group_by: Annotated[str | None, Option("COLUMN", role="group_by")]
    """Hold out whole wells, or any other column."""
    folds: Annotated[int | None, Option("K", 6)]
    """Number of folds, where the sheet has none of its own."""
    seed: Annotated[int, Option("N", 0, (0, 2**32 - 1))]
    """Seed of the folds and the fit."""


class ReportOptions(TypedDict, total=False):
    report: Annotated[bool, Option(default=True)]
    """Write report.html beside the tables."""


class TrainOptions(FitOptions, total=False):
    method: Annotated[str, Option("NAME", "texture")]
    """texture, mlp, cnn, cnn-spp, cnn-gap or cnn-spp-gap."""
    embed_examples: Annotated[bool, Option(default=False)]
    """Put small pictures of the training rock in the model, to show as evidence."""


class EvaluateOptions(FitOptions, ReportOptions, total=False):
    method: Annotated[str | Sequence[str] | None, Option("NAME", "texture")]
    """texture, mlp, cnn, cnn-spp, cnn-gap or cnn-spp-gap. Give several to compare them."""
    nested: Annotated[bool, Option(default=False)]
    """Train k×(k−1) models, each with a validation fold."""
    model: Annotated[PathLike | Any, Option("MODEL")]
    """Score this finished model, and fit nothing."""
    ignore_names: Annotated[bool, Option(default=False)]
    """With a model: know its training specimens by pixels only, not by name."""


class PredictOptions(AnswerOptions, ReportOptions):
    pass


class FeatureOptions(DataOptions, total=False):
    whole_image: Annotated[bool, Option(default=False)]
    """Measure scale bars, captions and frames too."""
    plots: Annotated[PathLike | None, Option("DIR")]
    """Draw what was measured in each image, in this folder."""


class ReviewOptions(DataOptions, total=False):
    examples: Annotated[PathLike | None, Option("DIR")]
    """The model's training data, for pictures of the nearest examples."""
    reviewer: Annotated[str | None, Option("NAME")]
    """The name stored with each decision, if not your login."""
    port: Annotated[int | None, Option("N", 8462)]
    """The port on 127.0.0.1. Where the default is taken, a free one is used."""
    browser: Annotated[bool, Option(default=True)]
    """Open the page in a browser, besides printing its address."""


class ExportOptions(WellOptions, total=False):
    well: Annotated[str | None, Option("NAME")]
    """The well, if the sheet names none."""
    depth_unit: Annotated[str | None, Option("UNIT")]
    """m or ft, if the sheet does not say."""
    thickness: Annotated[float | str | None, Option("X", "0.3 m")]
    """The rock that a specimen covers: a number in the depths' unit, or as in 1ft."""


class DemoOptions(JobOptions, total=False):
    seed: Annotated[int, Option("N", 0, (0, 2**32 - 1))]
    """Seed of the rocks."""


class CacheOptions(ProgressOptions, total=False):
    clear: Annotated[bool, Option(default=False)]
    """Delete all finished work. Backbones stay, as making one again may need the internet."""


def _read_table() -> dict[str, dict[str, Option]]:
    """The options of each class above. Python keeps no field's docstring, so this parses them."""
    table: dict[str, dict[str, Option]] = {}
    for group in ast.parse(inspect.getsource(sys.modules[__name__])).body:
        if isinstance(group, ast.ClassDef) and group.bases:
            bases = (table.get(ast.unparse(base), {}) for base in group.bases)
            options = table[group.name] = {k: v for base in bases for k, v in base.items()}
            for lines in pairwise(group.body):
                match lines:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(meaning))):
                        annotation, option = get_args(globals()[group.name].__annotations__[name])
                        option = replace(option, name=name, annotation=annotation, meaning=meaning)
                        options[name] = replace(option, heading=ast.get_docstring(group))
    return table


_TABLE = _read_table()
OPTIONS = {name: option for group in _TABLE.values() for name, option in group.items()}
DEFAULTS = {name: option.default for name, option in OPTIONS.items()}


def list_options(function: Callable[..., object]) -> dict[str, Option]:
    """The options that `function` takes as `**options: Unpack[...]`, by name."""
    groups = get_args(function.__annotations__.get("options"))
    return _TABLE[groups[0].__name__] if groups else {}
