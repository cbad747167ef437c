"""The flags that several commands share. Each becomes the API's keyword of the same name."""

import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperGroup

from microfacies.errors import MicrofaciesError

Command = TypeVar("Command", bound=Callable[..., None])
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A file, or a folder of specimens.")]
_DATA, _SHEET, _CT, _FIT, _RULE = "Data", "Sheet columns", "Micro-CT", "Fitting", "Referral"


def _flag(
    name: str, kind: Any, panel: str | None, text: str, metavar: str | None = None
) -> inspect.Parameter:
    spelled = f"--{name.replace('_', '-')}"
    spelled += f"/--no-{spelled[2:]}" * (name == "log_target")
    option = typer.Option(spelled, help=text, metavar=metavar, rich_help_panel=panel)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _column(name: str, holds: str) -> inspect.Parameter:
    return _flag(name, str, _SHEET, f"The column of {holds}.", "NAME")


DATA_FLAGS = [
    _flag("labels", Path, _DATA, "A CSV, TSV or xlsx sheet of paths and labels.", "SHEET"),
    _flag("kind", str, _DATA, "ct or thin-section, where the files leave it open.", "KIND"),
    _flag("specimens", str, _DATA, "files or folders: what one specimen is.", "WHAT"),
    _flag("pixel_size_um", float, _DATA, "Pixel or voxel size, in micrometres.", "X"),
    _flag("bar_um", str, _DATA, "The scale bars' length: micrometres, or as in 1mm.", "X"),
    _flag("bars", Path, _DATA, "The bars.csv from inspect, with each bar's length.", "FILE"),
    _flag("jobs", int, None, "Cores to use (all). Results do not depend on it.", "N"),
    _flag("cluster", str, None, "Read specimens on this Dask scheduler's workers.", "ADDRESS"),
    _column("target", "labels (label)"),
    _column("path_column", "files or folders (path)"),
    _column("specimen_column", "specimen names (specimen)"),
    _column("fold_column", "fixed folds (fold)"),
    _column("well_column", "wells (well)"),
    _column("depth_column", "depths (depth)"),
    _column("pixel_size_column", "pixel sizes (pixel_size_um)"),
    _column("light_column", "plane or crossed polars (light)"),
    _column("objective_column", "objectives, such as 10X (objective)"),
    _flag("slices", int, _CT, "Equally spaced slices from each plug (100).", "N"),
    _flag("axis", str, _CT, "z, y or x: the plug's long axis in the stack (z).", "AXIS"),
    _flag("raw_shape", str, _CT, "A RAW file's columns, rows and slices.", "XxYxZ"),
    _flag("raw_dtype", str, _CT, "A RAW file's type, such as uint16 or >u2.", "TYPE"),
    _flag("raw_offset", int, _CT, "Bytes before a RAW file's first voxel.", "N"),
    _flag("variable", str, _CT, "The HDF5 or NetCDF dataset that holds the scan.", "NAME"),
]
RULE_FLAGS = [
    _flag("max_error", float, _RULE, "Refer enough that at most this share is wrong.", "RATE"),
    _flag("min_confidence", float, _RULE, "Refer at this probability or under (0.55).", "P"),
    _flag("min_lead", float, _RULE, "Refer under this lead on the second class (0.4).", "P"),
    _flag("mixed_lead", float, _RULE, "Name a Dunham mixture under this lead (0.2).", "P"),
]
FIT_FLAGS = [
    *RULE_FLAGS,
    _flag("task", str, _FIT, "classes or number, where the labels leave it open.", "TASK"),
    _flag("log_target", bool, _FIT, "Fit the logarithm of a number (where it is skewed)."),
    _flag("group_by", str, _FIT, "Hold out whole wells, or any other column.", "COLUMN"),
    _flag("folds", int, _FIT, "Number of folds (6, or the sheet's own).", "K"),
    _flag("seed", int, _FIT, "Seed of the folds and the fit (0).", "N"),
    _flag("backbone", str, _FIT, "A timm model's name, or its folder.", "NAME"),
    _flag("native_size", bool, _FIT, "Networks: do not resize to 256×256."),
    _flag("max_epochs", int, _FIT, "Networks (100) and mlp: the most epochs.", "N"),
    _flag("batch_size", int, _FIT, "Networks and mlp: images in a batch (32).", "N"),
    _flag("patience", int, _FIT, "Networks and mlp: checks without gain to stop at (10).", "N"),
    _flag("device", str, _FIT, "Networks: train on auto, cpu or cuda.", "DEVICE"),
]


class EachFlagOnce(TyperGroup):
    """Refuses a flag that is given twice, of which Typer would silently keep the last."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            own = command.context_class(command, parent=ctx, info_name=name)
            given = command.make_parser(own).parse_args(list(rest))[2]
            for flag, count in Counter(given).items():
                if count > 1 and not flag.multiple:
                    raise MicrofaciesError(f"{flag.opts[0]} is given {count} times. Give it once.")
        return name, command, rest


def taking(flags: list[inspect.Parameter]) -> Callable[[Command], Command]:
    """Show `flags` to Typer in place of a command's `**options`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        return command

    return decorate
