"""The model and its file: a zip of a JSON manifest, ONNX graphs and plain arrays. No pickle."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from microfacies import __version__, methods
from microfacies.decisions.target import restored
from microfacies.errors import MicrofaciesError
from microfacies.fitting.answers import Fitted
from microfacies.fitting.familiar import Familiar, Usual
from microfacies.fitting.groups import Identity
from microfacies.methods.method import Parts
from microfacies.runtime.atomic import replacing
from microfacies.runtime.workstore import pack, unpack
from microfacies.views.fingerprint import stacked
from microfacies.views.view import Recipe

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 2_000_000_000
_MANIFEST = "manifest.json"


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
        with replacing(Path(path)) as partial:
            partial.write_bytes(self._file)

    @cached_property
    def _file(self) -> bytes:
        parts, familiar = self.fitted.predictor.parts(), self.fitted.familiar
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
            "run": self.run,
        }
        training = [vars(member) | {"fingerprints": None} for member in self.training]
        prints = stacked([each for member in self.training for each in member.fingerprints])
        members = {
            _MANIFEST: json.dumps(manifest, indent=1).encode(),
            "training.json": json.dumps(training).encode(),
            "fingerprints.npy": pack(prints),
            **{f"graphs/{name}.onnx": graph for name, graph in parts.graphs.items()},
            **{f"arrays/{name}.npy": pack(array) for name, array in parts.arrays.items()},
        }
        if familiar:
            references = {"examples": familiar.examples, "pictures": list(self.pictures)}
            members["examples.json"] = json.dumps(references).encode()
            members |= {f"familiar/{n}.npy": pack(array) for n, array in familiar.arrays.items()}
            members |= {f"pictures/{n}.jpg": each for n, each in enumerate(self.pictures.values())}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                # No date and no compression: equal models are equal files, and open at once.
                archive.writestr(zipfile.ZipInfo(name), content)
        return buffer.getvalue()


def is_model(path: Path) -> bool:
    """Whether `path` looks like a model file, of any version."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {_MANIFEST, "fingerprints.npy"} <= set(archive.namelist())


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model file. It runs no code from the file and needs no network."""
    path = Path(path)
    try:
        _within_limit(path, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise MicrofaciesError(f"Cannot read the model {path}: {error.strerror}.") from error
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _within_limit(path, sum(member.file_size for member in archive.infolist()))
            model = _read(archive, path)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise MicrofaciesError(
            f"{path} is damaged or is not a microfacies model ({error}). Copy it again, or make "
            "one with `microfacies train`."
        ) from error
    # So that the hash in the results is that of the file, whichever version wrote it.
    vars(model)["_file"] = content
    return model


def _within_limit(path: Path, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise MicrofaciesError(f"{path} holds over {MAX_MODEL_BYTES // 10**9} GB: it is no model.")


def _read(archive: zipfile.ZipFile, path: Path) -> Model:
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format_version"] > FORMAT_VERSION:
        raise MicrofaciesError(
            f"{path} was written by microfacies {manifest['written_by']}, in a newer format than "
            f"version {__version__} reads. Upgrade microfacies."
        )

    manifest = _upgraded(manifest)

    def folder(name: str) -> dict[str, bytes]:
        inside = (member for member in archive.namelist() if member.startswith(f"{name}/"))
        return {Path(member).stem: archive.read(member) for member in inside}

    def arrays(name: str) -> dict[str, Any]:
        return {key: unpack(packed) for key, packed in folder(name).items()}

    prints = iter(unpack(archive.read("fingerprints.npy")))
    training = [
        Identity(
            member["name"],
            member["label"],
            member["named"],
            tuple(member["paths"]),
            tuple(member["digests"]),
            tuple(row.tobytes() for _, row in zip(member["digests"], prints, strict=False)),
        )
        for member in json.loads(archive.read("training.json"))
    ]
    familiar, pictures = None, {}
    if manifest["usual"]:
        references = json.loads(archive.read("examples.json"))
        familiar = Familiar(references["examples"], Usual(**manifest["usual"]), arrays("familiar"))
        pictures = dict(zip(references["pictures"], folder("pictures").values(), strict=True))
    method, recipe = manifest["method"], Recipe(**manifest["recipe"])
    predictor = methods.restore(
        method, Parts(manifest["settings"], folder("graphs"), arrays("arrays"))
    )
    fitted = Fitted(predictor, restored(manifest["target"]), familiar, manifest["lights"])
    return Model(method, recipe, fitted, training, manifest["run"], pictures)


def _upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """An older manifest in today's form, such that the model answers as it always did."""
    if manifest["format_version"] == 1:
        manifest["recipe"] |= {"masks_overlays": False, "tile_pixels": None}
        manifest["target"]["calibration"] = {}
        manifest["run"]["target"] = {"name": "label", "task": "classes", "log": False}
        manifest |= {"lights": [], "usual": None}
        if manifest["method"] == "texture":
            manifest["settings"]["detail"] = None
    return manifest
