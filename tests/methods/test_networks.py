import sys

import numpy as np
import pytest
import torch
from plain_networks import PlainNetwork
from torch.nn import functional

from microfacies.errors import MicrofaciesError
from microfacies.methods import create, network_training, restore
from microfacies.methods.method import Examples
from microfacies.methods.network_layers import Network
from microfacies.methods.network_predictor import export_network, prepare_input
from microfacies.methods.network_training import OnCores, OnDevice, weigh_targets
from microfacies.options import MethodOptions
from microfacies.runtime.executor import Executor
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import open_runtime
from microfacies.targets.classes import Classes
from microfacies.views.view import View

COUNTS = {"cnn": 6_596_595, "cnn-spp": 177_395, "cnn-gap": 49_395, "cnn-spp-gap": 49_395}
RESIZED = [(256, 256)] * 3
NATIVE = [(61, 90), (45, 38), (45, 38)]
CASES = [(name, RESIZED) for name in COUNTS] + [(name, NATIVE) for name in list(COUNTS)[1:]]
LOSS = Classes(("a", "b", "c")).measure_loss


def twins(name):
    torch.manual_seed(3)
    plain, tuned = PlainNetwork(name), Network(name, 3)
    tuned.load_state_dict(plain.state_dict())
    return plain, tuned


def images_of(shapes):
    rng = np.random.default_rng(0)
    images = [rng.standard_normal(shape).astype(np.float16) for shape in shapes]
    images[0][5:30, 5:30] = 2.5  # A saturated patch, where pooling windows tie.
    return images


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_parameter_counts_are_the_papers(name, count):
    assert sum(p.numel() for p in Network(name, 3).parameters()) == count
    assert sum(p.numel() for p in PlainNetwork(name).parameters()) == count


def test_class_weights_are_the_papers():
    targets = np.repeat(np.eye(3), [18, 18, 24], axis=0)
    examples = Examples([], targets, np.arange(60), LOSS)
    assert weigh_targets(examples, examples).max(axis=0) == pytest.approx([4 / 3, 4 / 3, 1])


@pytest.mark.parametrize(
    ("engine", "place"), [(OnCores, Executor(2)), (OnDevice, torch.device("cpu"))]
)
@pytest.mark.parametrize(("name", "shapes"), CASES)
def test_tuned_training_gives_the_plain_loss_and_gradients(name, shapes, engine, place):
    plain, tuned = twins(name)
    images, codes = images_of(shapes), [0, 2, 2]
    kept = torch.rand(3, 200) > 0.5
    # In single precision the reference meets near-ties in pooling, which each CPU breaks its way.
    plain.double()
    inputs = (torch.from_numpy(image).double()[None, None] for image in images)
    scores = torch.cat([plain(image, neurons) for image, neurons in zip(inputs, kept, strict=True)])
    losses = functional.cross_entropy(scores, torch.tensor(codes), reduction="none")
    expected = (losses * torch.tensor([2, 1, 1])).mean()
    expected.backward()

    examples = Examples(images, np.eye(3, dtype=np.float32)[codes], np.arange(3), LOSS)
    loss = engine(tuned, examples, place).backward(np.arange(3), kept)

    assert float(loss) == pytest.approx(expected.item(), rel=1e-5)
    for (key, want), got in zip(plain.named_parameters(), tuned.parameters(), strict=True):
        assert (got.grad - want.grad).norm() <= 2e-3 * want.grad.norm(), key


@pytest.mark.parametrize(("name", "shapes"), CASES)
def test_export_gives_the_plain_outputs(name, shapes):
    plain, tuned = twins(name)
    weights = {key: value.contiguous().numpy() for key, value in tuned.state_dict().items()}
    predictor = restore(name, export_network(name, False, weights).parts)
    for image in images_of(shapes)[:2]:
        expected = plain.eval()(torch.from_numpy(image).float()[None, None]).detach().numpy()
        scores = predictor.head(predictor.encode_prepared(image)[None])
        np.testing.assert_allclose(scores, expected, atol=1e-5)


def stripes(count, seed):
    """Stripes down, stripes across and plain noise."""
    rng = np.random.default_rng(seed)
    down = np.tile(np.sin(np.arange(32)), (32, 1))
    codes = np.arange(count) % 3
    images = [[down, down.T, 0][code] + 0.5 * rng.standard_normal((32, 32)) for code in codes]
    images = [image.astype(np.float16) for image in images]
    return Examples(images, np.eye(3, dtype=np.float32)[codes], np.arange(count), LOSS)


def fitted(validation, jobs=2, **options):
    method = create("cnn-spp", MethodOptions(native_size=True, batch_size=8, **options), Progress())
    with open_runtime(jobs, None) as runtime:
        return method.fit(stripes(24, 0), validation, 0, runtime)


def scores_of(predictor, examples):
    return predictor.head(np.stack([predictor.encode_prepared(x) for x in examples.inputs]))


def test_a_network_learns_and_cores_do_not_change_it():
    one, two = (fitted(stripes(9, 1), jobs, max_epochs=8) for jobs in (1, 2))
    test = stripes(30, 2)
    assert (scores_of(two, test).argmax(axis=1) == test.targets.argmax(axis=1)).mean() > 0.9
    assert np.array_equal(scores_of(one, test), scores_of(two, test))


def test_training_stops_early_and_keeps_the_best_weights():
    honest = stripes(9, 1)
    contrary = Examples(honest.inputs, np.roll(honest.targets, 1, axis=1), honest.groups, LOSS)
    predictor = fitted(contrary, patience=3)
    losses = predictor.history["validation_loss"]
    assert len(losses) == np.argmin(losses) + 4
    assert LOSS(scores_of(predictor, contrary), contrary.targets) == pytest.approx(min(losses))


def test_input_is_standardised_by_its_own_rock():
    pixels = np.random.default_rng(0).normal(7, 3, (40, 60)).astype(np.float32)
    native = prepare_input(View(pixels, (0, 0, 60, 40)), True).astype(float)
    assert (native.mean(), native.std()) == pytest.approx((0, 1), abs=1e-3)
    assert prepare_input(View(pixels, (0, 0, 60, 40)), False).shape == (256, 256)
    mask = np.arange(60) < np.full((40, 1), 30)
    masked = prepare_input(View(np.where(mask, pixels, 99), (0, 0, 60, 40), mask=mask), True)
    assert masked[mask].astype(float).std() == pytest.approx(1, abs=1e-3)


def test_the_first_model_has_no_native_size():
    with pytest.raises(MicrofaciesError, match="cnn takes only 256×256"):
        create("cnn", MethodOptions(native_size=True), Progress())


def test_without_pytorch_a_network_says_how_to_install_it_and_a_saved_one_predicts(monkeypatch):
    parts, test = fitted(stripes(3, 1), max_epochs=1).parts, stripes(3, 2)
    expected = scores_of(restore("cnn-spp", parts), test)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MicrofaciesError, match=r"cnn-spp needs .* .microfacies\[networks\]"):
        create("cnn-spp", MethodOptions(), Progress())
    assert np.array_equal(scores_of(restore("cnn-spp", parts), test), expected)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_is_never_silently_replaced():
    with pytest.raises(MicrofaciesError, match="no CUDA device"):
        fitted(stripes(3, 1), device="cuda")


FAULTS = {
    "old card": torch.AcceleratorError("CUDA error: no kernel image is available\nSearch for..."),
    "start-up": torch.cuda.DeferredCudaCallError("CUDA call failed lazily at initialization"),
    "compiler": RuntimeError("Failed to find C compiler. Please specify via CC"),
    "memory": torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"),
}


@pytest.fixture
def card(monkeypatch):
    """The CPU plays a GPU. It records its steps, and spoils the weights before any `fault`."""

    class Card(OnDevice):
        fault, steps = None, 0

        def __init__(self, network, examples, device):
            super().__init__(network, examples, torch.device("cpu"))

        def backward(self, batch, kept):
            Card.steps += 1
            if Card.fault and len(batch) < 8:  # Only the epoch's last batch.
                self.network.output.weight.data.fill_(np.nan)
                raise Card.fault
            return super().backward(batch, kept)

    class Torch:
        """Only the training sees the card, since PyTorch's optimiser would look for it."""

        cuda = type("cuda", (), {"is_available": lambda: True})

        def __getattr__(self, name):
            return getattr(torch, name)

    monkeypatch.setattr(network_training, "torch", Torch())
    monkeypatch.setattr(network_training, "OnDevice", Card)
    return Card


def two_folds(device):
    said, progress = [], Progress()
    progress.say = said.append
    options = MethodOptions(native_size=True, batch_size=8, max_epochs=1, device=device)
    with open_runtime(1, progress) as runtime:
        method = create("cnn-gap", options, progress)
        fits = [method.fit(stripes(9, 0), stripes(3, 1), 0, runtime) for _ in range(2)]
    return scores_of(fits[0], stripes(3, 2)), said


@pytest.mark.parametrize("fault", FAULTS)
def test_a_card_that_fails_gives_way_to_the_cpu_unless_it_was_asked_for(card, fault):
    card.fault = FAULTS[fault]
    scores, (said,) = two_folds("auto")
    assert np.array_equal(scores, two_folds("cpu")[0])
    assert str(card.fault)[:18] in said
    assert "The CPU is used instead" in said
    with pytest.raises(MicrofaciesError, match=r"^The GPU cannot train .* Give --device cpu\.$"):
        two_folds("cuda")


def test_a_card_that_was_asked_for_trains_though_it_cannot_compile(card, monkeypatch):
    def start(self, *arguments, real=card.__init__):
        real(self, *arguments)
        self.loss = lambda *_: 1 / 0

    monkeypatch.setattr(card, "__init__", start)
    np.testing.assert_allclose(two_folds("cuda")[0], two_folds("cpu")[0], atol=1e-3)


def test_a_card_that_works_is_used_and_its_trial_teaches_nothing(card):
    scores, said = two_folds("auto")
    assert (card.steps, said) == (8, [])
    np.testing.assert_allclose(scores, two_folds("cpu")[0], atol=1e-3)
