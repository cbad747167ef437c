import shutil
from contextlib import contextmanager

import pytest
from dask_cluster import cluster

import microfacies
from microfacies.embedding.graph import Graph
from microfacies.runtime.progress import Progress


class Killer(Progress):
    """Kills a worker when a few specimens are done."""

    def __init__(self, worker):
        self.worker = worker

    @contextmanager
    def task(self, title, total=None):
        steps = iter(range(10**6))
        yield lambda: next(steps) == 6 and self.worker.kill()


def test_a_cluster_gives_the_local_results_though_a_worker_dies(
    model_path, sections, cache, tmp_path, monkeypatch
):
    model = microfacies.load_model(model_path)
    predicted, evaluated = microfacies.predict(model, sections), microfacies.evaluate(sections)
    inspected = microfacies.inspect(sections / "Mudstone")
    shutil.copytree(cache / "backbones", tmp_path / "backbones")
    monkeypatch.setenv("MICROFACIES_CACHE", str(tmp_path))
    monkeypatch.setattr(Graph, "__call__", lambda *_: pytest.fail("embedded here"))
    with cluster(2) as (address, workers):
        remote = microfacies.evaluate(sections, cluster=address)
        assert remote.view_rows == evaluated.view_rows
        remote = microfacies.inspect(sections / "Mudstone", cluster=address)
        assert remote.specimen_rows == inspected.specimen_rows
        killer = Killer(workers[0])
        remote = microfacies.predict(model, sections, cluster=address, progress=killer)
        assert workers[0].wait(10) < 0
        assert remote.specimen_rows == predicted.specimen_rows
    # What the workers did is now in the cache here.
    assert microfacies.predict(model, sections).view_rows == predicted.view_rows


def test_an_address_that_is_none_is_refused(model_path, sections):
    with pytest.raises(microfacies.MicrofaciesError, match="No Dask scheduler answers"):
        microfacies.predict(model_path, sections, cluster="nonsense://127.0.0.1:x")
