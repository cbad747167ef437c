"""The model and its file: a zip of a JSON manifest, ONNX graphs and plain arrays. No pickle."""

import hashlib
import io
import json
import os
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypedDict

from microfacies import methods
from microfacies.embedding.groups import Identity
from microfacies.errors import MicrofaciesError
from microfacies.fitting.familiar import Familiar, Usual
from microfacies.fitting.fitted import Fitted
from microfacies.fitting.magnification import Magnification
from microfacies.fitting.model_checks import (
    check_answers,
    check_ranges,
    check_type,
    checked_array,
    checked_graph,
)
from microfacies.methods.method import Parts
from microfacies.methods.screening import restore_screen
from microfacies.runtime.atomic import replacing, sweep
from microfacies.runtime.workstore import pack
from microfacies.targets.metrics import baseline_doubt
from microfacies.targets.target import restored
from microfacies.version import __version__
from microfacies.views.fingerprint import join_reliefs, restore_fingerprints, stacked
from microfacies.views.view import Recipe

FORMAT_VERSION = 3
MAX_MODEL_BYTES = 2_000_000_000
_MANIFEST, _SCREEN, _GAUGES = "manifest.json", "screen.onnx", "gauges.npy"


class _Target(TypedDict):
    name: str
    task: Literal["classes", "number"]
    log: bool


class _Run(TypedDict):
    """What later commands need of the record of a training run."""

    target: _Target
    metrics: Mapping[str, Any]


@dataclass(frozen=True)
class Model:
    """All that prediction needs."""

    method: str
    recipe: Recipe
    fitted: Fitted
    #: The specimens that it learnt from or stopped on.
    training: Sequence[Identity]
    #: The record of its training run: settings, notes and the score on unseen specimens.
    run: Mapping[str, Any]
    #: Small JPEG pictures of its examples, by `example_key`; none unless the user asked for them.
    pictures: Mapping[str, bytes] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.method} model of {', '.join(self.classes) or self.run['target']['name']}>"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.fitted.target.names

    @property
    def sha256(self) -> str:
        """The hash of its file."""
        return hashlib.sha256(self._file).hexdigest()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole, or leave `path` as it was."""
        sweep(Path(path))
        with replacing(Path(path)) as partial:
            partial.write_bytes(self._file)

    @cached_property
    def _file(self) -> bytes:
        parts, familiar = self.fitted.predictor.parts(), self.fitted.familiar
        screen, magnification = self.fitted.screen, self.fitted.magnification
        manifest = {
            "format": "microfacies-model",
            "format_version": FORMAT_VERSION,
            "written_by": __version__,
            "method": self.method,
            "settings": parts.settings,
            "recipe": asdict(self.recipe),
            "target": self.fitted.target.stored(),
            "lights": self.fitted.lights,
            "usual": familiar and asdict(familiar.usual),
            "screen": screen and {"shared": screen.shared, "pixels": screen.embedding.pixels},
            "magnification": magnification and vars(magnification) | {"gauges": None},
            "synthetic": self.fitted.synthetic,
            # The reasons quote paths, and a model does not tell where the lab keeps its files.
            "run": {**self.run, "failed": {}},
        }
        training = [vars(member) | {"fingerprints": None} for member in self.training]
        prints = [each for member in self.training for each in member.fingerprints]
        members = {
            _MANIFEST: json.dumps(manifest, indent=1).encode(),
            "training.json": json.dumps(training).encode(),
            "fingerprints.npy": pack(stacked(prints)),
            "reliefs.npy": pack(join_reliefs(prints)),
            **{f"graphs/{name}.onnx": graph for name, graph in parts.graphs.items()},
            **{f"arrays/{name}.npy": pack(array) for name, array in parts.arrays.items()},
        }
        if familiar:
            references = {"examples": familiar.examples, "pictures": list(self.pictures)}
            members["examples.json"] = json.dumps(references).encode()
            members |= {f"familiar/{n}.npy": pack(array) for n, array in familiar.arrays.items()}
            members |= {f"pictures/{n}.jpg": each for n, each in enumerate(self.pictures.values())}
        if screen and not screen.shared:
            members[_SCREEN] = screen.embedding.graph.onnx
        if magnification:
            members[_GAUGES] = pack(magnification.gauges)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                # No date and no compression: equal models are equal files, and open at once.
                archive.writestr(zipfile.ZipInfo(name), content)
        return buffer.getvalue()


def is_model(path: Path) -> bool:
    """Whether `path` looks like a model file, of any version."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {_MANIFEST, "fingerprints.npy"} <= set(archive.namelist())
    except Exception:  # A damaged zip raises many types.
        return False


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model file, and check that it is whole. It runs no code and needs no network."""
    path = Path(path)
    try:
        _within_limit(path, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise MicrofaciesError(f"Cannot read the model {path}: {error.strerror}.") from error
    written_by = ""
    try:
        members = _members(path, content)
        manifest = json.loads(members[_MANIFEST])
        written_by = str(manifest.get("written_by"))[:40]
        check_type("format_version", manifest["format_version"], int)
        if manifest["format_version"] > FORMAT_VERSION:
            raise _newer(path, written_by)
        model = _read(members, _upgraded(manifest))
    except _Refusal:
        raise
    except Exception as error:  # zipfile, JSON, NumPy and ONNX Runtime each have their own.
        # A later release may add a method or a setting without a new format.
        if _release(written_by) > _release(__version__):
            raise _newer(path, written_by) from error
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:200].rstrip(".") or type(error).__name__
        raise MicrofaciesError(
            f"{path} is damaged or is not a microfacies model ({cause}). Copy it again, or make "
            "one with `microfacies train`."
        ) from error
    # So that the hash in the results is that of the file, whichever version wrote it.
    vars(model)["_file"] = content
    return model


class _Refusal(MicrofaciesError):  # noqa: N818
    """The file is refused for a cause other than damage."""


def _within_limit(path: Path, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise _Refusal(
            f"{path} holds over {MAX_MODEL_BYTES // 10**9} GB, the limit for a model. Give the "
            "file that `microfacies train` wrote."
        )


def _newer(path: Path, written_by: str) -> MicrofaciesError:
    return _Refusal(
        f"{path} was written by microfacies {written_by}, in a newer format than "
        f"version {__version__} reads. Upgrade microfacies."
    )


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _members(path: Path, content: bytes) -> dict[str, bytes]:
    """All that is in the zip. Reading each one checks it against its checksum."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _within_limit(path, sum(member.file_size for member in archive.infolist()))
        if _MANIFEST not in archive.namelist():
            raise KeyError(_MANIFEST)
        members = {}
        for member in archive.infolist():
            # Only these can be unzipped no further than the size that they declare.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{member.filename} is compressed in an unknown way")
            with archive.open(member) as file:
                members[member.filename] = file.read(member.file_size + 1)
        return members


def _read(members: Mapping[str, bytes], manifest: dict[str, Any]) -> Model:
    def folder(name: str, checked: Callable[[str, bytes], Any]) -> dict[str, Any]:
        inside = (each for each in members if each.startswith(f"{name}/") and each[-1] != "/")
        return {Path(member).stem: checked(member, members[member]) for member in inside}

    listed = json.loads(members["training.json"])
    stored = checked_array("fingerprints.npy", members["fingerprints.npy"])
    views = sum(len(member["digests"]) for member in listed)
    if stored.shape != (views, *stacked([]).shape[1:]) or stored.dtype != stacked([]).dtype:
        raise ValueError("its fingerprints are not those of its training views")
    # Formats 1 and 2 have none, and so know only copies.
    has_reliefs = manifest["format_version"] > 2
    reliefs = checked_array("reliefs.npy", members["reliefs.npy"]) if has_reliefs else None
    prints = iter(restore_fingerprints(stored, reliefs))
    training = [
        Identity(
            member["name"],
            member["label"],
            member["named"],
            tuple(member["paths"]),
            tuple(member["digests"]),
            tuple(next(prints) for _ in member["digests"]),
        )
        for member in listed
    ]
    familiar, pictures = None, {}
    if manifest["usual"]:
        references = json.loads(members["examples.json"])
        arrays = folder("familiar", checked_array)
        familiar = Familiar(references["examples"], Usual(**manifest["usual"]), arrays)
        pictures = {k: members[f"pictures/{n}.jpg"] for n, k in enumerate(references["pictures"])}
    method, recipe = manifest["method"], Recipe(**manifest["recipe"])
    check_ranges(manifest["recipe"] | manifest["settings"])
    parts = Parts(
        manifest["settings"], folder("graphs", checked_graph), folder("arrays", checked_array)
    )
    predictor = methods.restore(method, parts)
    screen, magnification = None, None
    if settings := manifest["screen"]:
        check_ranges(settings)
        graph = None if settings["shared"] else checked_graph(_SCREEN, members[_SCREEN])
        screen = restore_screen(predictor.embedding, graph, settings["pixels"])
        gauges = checked_array(_GAUGES, members[_GAUGES])
        magnification = Magnification(**manifest["magnification"] | {"gauges": gauges})
    check_type("run", manifest["run"], _Run)
    fitted = Fitted(
        predictor,
        restored(manifest["target"]),
        familiar,
        manifest["lights"],
        screen,
        magnification,
        manifest["synthetic"],
        baseline_doubt(manifest["run"]["metrics"].get(method)),
    )
    model = Model(method, recipe, fitted, training, manifest["run"], pictures)
    check_type("model", model, Model)
    check_type("target", fitted.target, type(fitted.target))
    check_answers(fitted, recipe)
    return model


def _upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """An older manifest in today's form, such that the model answers as it always did."""
    if manifest["format_version"] == 1:
        manifest["recipe"] |= {"masks_overlays": False, "tile_pixels": None, "digests": "sha256"}
        manifest["target"]["calibration"] = {}
        manifest["run"]["target"] = {"name": "label", "task": "classes", "log": False}
        manifest |= {"lights": [], "usual": None}
        if manifest["method"] == "texture":
            manifest["settings"]["detail"] = None
    if manifest["format_version"] <= 2:
        manifest["recipe"] |= {"reduces_all": False, "mirrors_tiles": False}
        manifest |= {"screen": None, "synthetic": False}
    return manifest
