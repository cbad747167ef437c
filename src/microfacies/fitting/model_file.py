"""A model as a file: a zip of a JSON manifest, ONNX graphs and plain arrays. No pickle."""

import datetime
import io
import json
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from microfacies import methods
from microfacies.embedding.groups import Identity
from microfacies.embedding.screen import restore_screen
from microfacies.errors import MicrofaciesError
from microfacies.fitting.fitted import Fitted
from microfacies.fitting.manifest import (
    FORMAT_VERSION,
    ExampleList,
    Manifest,
    Provenance,
    read_manifest,
)
from microfacies.fitting.model_checks import check_answers, check_values, read_array, read_graph
from microfacies.fitting.novelty import NoveltyDetector
from microfacies.methods.method import Parts
from microfacies.record import Run
from microfacies.runtime.workstore import pack
from microfacies.targets.metrics import find_baseline_doubt
from microfacies.targets.target import restore_target
from microfacies.version import __version__
from microfacies.views.fingerprint import join_reliefs, restore_fingerprints, stack_sketches
from microfacies.views.view import Recipe

MAX_MODEL_BYTES = 2_000_000_000
_MANIFEST, _SCREEN, _GAUGES = "manifest.json", "screen.onnx", "gauges.npy"


@dataclass(frozen=True)
class ModelContents(Provenance):
    """All that a model's file holds. `Model` explains it."""

    method: str
    recipe: Recipe
    fitted: Fitted
    #: The specimens that it learnt from or stopped on.
    training: Sequence[Identity]
    record: Run
    #: Small JPEG pictures of its examples, by `example_key`; none unless the user asked for them.
    pictures: Mapping[str, bytes] = field(default_factory=dict)


def pack_model(model: ModelContents) -> bytes:
    """The bytes of a model's file."""
    fitted, parts = model.fitted, model.fitted.predictor.parts
    novelty, screen, magnification = fitted.novelty, fitted.screen, fitted.magnification
    manifest = Manifest(
        written_by=__version__,
        method=model.method,
        settings=parts.settings,
        recipe=model.recipe,
        target=fitted.target.to_json(),
        lights=fitted.lights,
        usual=novelty.usual if novelty else None,
        screen={"shared": screen.shared, "pixels": screen.embedding.pixels} if screen else None,
        magnification=magnification and replace(magnification, gauges=None),
        synthetic=fitted.synthetic,
        provenance=Provenance(**{name: getattr(model, name) for name in vars(Provenance())}),
        # The reasons quote paths, and a model does not tell where the lab keeps its files.
        run=msgspec.structs.replace(model.record, failed={}),
    )
    stored = asdict(manifest) | {"run": manifest.run.to_dict()}
    training = [vars(member) | {"fingerprints": None} for member in model.training]
    prints = [each for member in model.training for each in member.fingerprints]
    members = {
        _MANIFEST: json.dumps(stored, indent=1, default=datetime.date.isoformat).encode(),
        "training.json": json.dumps(training).encode(),
        "fingerprints.npy": pack(stack_sketches(prints)),
        "reliefs.npy": pack(join_reliefs(prints)),
        **{f"graphs/{name}.onnx": graph for name, graph in parts.graphs.items()},
        **{f"arrays/{name}.npy": pack(array) for name, array in parts.arrays.items()},
    }
    if novelty:
        references = {"examples": novelty.examples, "pictures": list(model.pictures)}
        members["examples.json"] = json.dumps(references).encode()
        members |= {f"familiar/{n}.npy": pack(array) for n, array in novelty.arrays.items()}
        members |= {f"pictures/{n}.jpg": each for n, each in enumerate(model.pictures.values())}
    if screen and not screen.shared:
        members[_SCREEN] = screen.embedding.graph.onnx
    if magnification:
        members[_GAUGES] = pack(magnification.gauges)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            # No time and no compression: equal models are equal files, and open at once.
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def is_model(path: Path) -> bool:
    """Whether `path` looks like a model file, of any version."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {_MANIFEST, "fingerprints.npy"} <= set(archive.namelist())
    except Exception:  # A damaged zip raises many types.
        return False


def read_model(path: Path) -> tuple[ModelContents, bytes]:
    """What the file holds, and its bytes. Whatever is wrong with it raises a MicrofaciesError."""
    try:
        _check_size(path, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise MicrofaciesError(f"Cannot read the model {path}: {error.strerror}.") from error
    written_by = ""
    try:
        members = _unzip(path, content)
        manifest = json.loads(members[_MANIFEST])
        written_by = str(manifest.get("written_by"))[:40]
        if msgspec.convert(manifest["format_version"], int) > FORMAT_VERSION:
            raise _refuse_newer(path, written_by)
        return _restore(manifest, members), content
    except _Refusal:
        raise
    except Exception as error:  # zipfile, JSON, NumPy and ONNX Runtime each have their own.
        # A later release may add a method or a setting without a new format.
        if _parse_version(written_by) > _parse_version(__version__):
            raise _refuse_newer(path, written_by) from error
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:200].rstrip(".") or type(error).__name__
        raise MicrofaciesError(
            f"{path} is damaged or is not a microfacies model ({cause}). Copy it again, or make "
            "one with `microfacies train`."
        ) from error


class _Refusal(MicrofaciesError):  # noqa: N818
    """The file is refused for a cause other than damage."""


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise _Refusal(
            f"{path} holds over {MAX_MODEL_BYTES // 10**9} GB, the limit for a model. Give the "
            "file that `microfacies train` wrote."
        )


def _refuse_newer(path: Path, written_by: str) -> MicrofaciesError:
    return _Refusal(
        f"{path} was written by microfacies {written_by}, in a newer format than "
        f"version {__version__} reads. Upgrade microfacies."
    )


def _parse_version(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _unzip(path: Path, content: bytes) -> dict[str, bytes]:
    """All that is in the zip. Reading each one checks it against its checksum."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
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


def _restore(stored: dict[str, Any], members: dict[str, bytes]) -> ModelContents:
    def folder(name: str, read: Callable[[str, bytes], Any]) -> dict[str, Any]:
        inside = (each for each in members if each.startswith(f"{name}/") and each[-1] != "/")
        return {Path(member).stem: read(member, members[member]) for member in inside}

    manifest = read_manifest(stored, members)
    target = restore_target(manifest.target)
    check_values(stored["target"], target.to_json())
    check_values(manifest.settings, manifest.settings)
    for name in ("recipe", "usual", "screen", "magnification"):
        check_values(stored[name], msgspec.to_builtins(getattr(manifest, name)))

    parts = Parts(manifest.settings, folder("graphs", read_graph), folder("arrays", read_array))
    predictor = methods.restore(manifest.method, parts)
    novelty, screen, magnification, pictures = None, None, None, {}
    if manifest.usual:
        listed = msgspec.convert(json.loads(members["examples.json"]), ExampleList)
        arrays = folder("familiar", read_array)
        novelty = NoveltyDetector(listed["examples"], manifest.usual, arrays)
        pictures = {key: members[f"pictures/{n}.jpg"] for n, key in enumerate(listed["pictures"])}
    if manifest.screen:
        graph = None if manifest.screen["shared"] else read_graph(_SCREEN, members[_SCREEN])
        screen = restore_screen(predictor.embedding, graph, manifest.screen["pixels"])
    if manifest.magnification:
        gauges = read_array(_GAUGES, members[_GAUGES])
        magnification = replace(manifest.magnification, gauges=gauges)
    doubt = find_baseline_doubt(manifest.run.metrics.get(manifest.method))
    fitted = Fitted(
        predictor,
        target,
        novelty,
        manifest.lights,
        screen,
        magnification,
        manifest.synthetic,
        doubt,
    )
    check_answers(fitted, manifest.recipe)
    held = (fitted, _restore_training(members), manifest.run, pictures)
    return ModelContents(manifest.method, manifest.recipe, *held, **vars(manifest.provenance))


def _restore_training(members: Mapping[str, bytes]) -> list[Identity]:
    listed = [each | {"fingerprints": ()} for each in json.loads(members["training.json"])]
    training = msgspec.convert(listed, list[Identity])
    sketches, reliefs = (read_array(n, members[n]) for n in ("fingerprints.npy", "reliefs.npy"))
    views, empty = sum(len(member.digests) for member in training), stack_sketches([])
    if sketches.shape != (views, *empty.shape[1:]) or sketches.dtype != empty.dtype:
        raise ValueError("its fingerprints are not those of its training views")
    prints = iter(restore_fingerprints(sketches, reliefs))
    return [replace(m, fingerprints=tuple(next(prints) for _ in m.digests)) for m in training]
