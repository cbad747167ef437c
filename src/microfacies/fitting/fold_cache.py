"""What evidence needs later and no result file holds, kept in the work store.

That is the folds' predictors, and the folder that a model was trained on, which the model file
must not tell. Either may be gone, and the evidence is then left out.
"""

import json
from pathlib import Path

from microfacies import methods
from microfacies.methods.method import Parts, Predictor
from microfacies.runtime.workstore import WorkStore, digest, pack, unpack


def store_predictor(store: WorkStore, key: str, predictor: Predictor) -> None:
    """Store a fold's predictor. Its parts go under their hashes, so folds share one backbone."""

    def put(content: bytes) -> str:
        if store.get(name := digest(content)) is None:
            store.put(name, content)
        return name

    parts = predictor.parts
    graphs = {name: put(graph) for name, graph in parts.graphs.items()}
    arrays = {name: put(pack(array)) for name, array in parts.arrays.items()}
    store.put(digest("predictor", key), json.dumps([parts.settings, graphs, arrays]).encode())


def load_predictor(store: WorkStore, key: str, method: str) -> Predictor | None:
    """The predictor that was stored under `key`, unless a part of it is gone."""
    index = store.get(digest("predictor", key))
    if index is None:
        return None
    settings, *names = json.loads(index)
    graphs, packed = ({n: store.get(at) or b"" for n, at in each.items()} for each in names)
    if not all([*graphs.values(), *packed.values()]):
        return None
    arrays = {name: unpack(content) for name, content in packed.items()}
    return methods.restore(method, Parts(settings, graphs, arrays))


def note_training_folder(store: WorkStore, sha256: str, folder: Path) -> None:
    store.put(digest("training folder", sha256), json.dumps(str(folder)).encode())


def find_training_folder(store: WorkStore, sha256: str) -> Path | None:
    """Where the model with this hash was trained, if that was on this computer."""
    noted = store.get(digest("training folder", sha256))
    return None if noted is None else Path(json.loads(noted))
