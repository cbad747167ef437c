"""Check, before any work is done, that an output path harms nothing of the user's."""

import os
from collections.abc import Sequence
from pathlib import Path

from microfacies.errors import MicrofaciesError, join_names
from microfacies.fitting.model_file import is_model


def check_folder(
    folder: Path,
    data: object,
    labels: object = None,
    names: Sequence[str] = (),
    markers: Sequence[str] = (),
    flag: str = "-o",
) -> None:
    """`names` will be written in `folder`. They may be there already only beside a marker."""
    _check_place(folder, data, flag)
    if folder.exists() and not folder.is_dir():
        raise MicrofaciesError(f"{folder} is a file. Give {flag} a folder.")
    sheet = Path(labels).resolve() if isinstance(labels, str | os.PathLike) else None
    if sheet in [(folder / name).resolve() for name in names]:
        raise MicrofaciesError(f"The results would replace {labels}. Give -o another folder.")
    present = [name for name in names if (folder / name).exists()]
    if present and not any((folder / marker).exists() for marker in markers):
        raise MicrofaciesError(
            f"{folder} holds {join_names(present)}, which this command did not write and would "
            "replace. Give -o another folder."
        )


def check_model_path(path: Path, data: object) -> None:
    """An earlier model may be replaced, but nothing else."""
    _check_place(path, data, "-o")
    if path.is_dir():
        raise MicrofaciesError(
            f"{path} is a folder. Give -o a file, such as {path / 'rock.model'}."
        )
    if path.exists() and path.stat().st_size and not is_model(path):
        raise MicrofaciesError(f"{path} exists and is not a model. Give -o another name.")


def _check_place(path: Path, data: object, flag: str) -> None:
    path = path.resolve()
    if isinstance(data, str | os.PathLike) and path.is_relative_to(Path(data).resolve()):
        raise MicrofaciesError(
            f"{path} is inside the data folder, and microfacies never writes there. "
            f"Give {flag} a place outside it."
        )
    parent = next(place for place in (path, *path.parents) if place.exists())
    if not os.access(parent, os.W_OK) or (parent != path and not parent.is_dir()):
        raise MicrofaciesError(f"Cannot write under {parent}. Give {flag} another place.")
