"""Train a network as the micro-CT paper does: Adam, class weights, and early stopping."""

import copy
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from microfacies.arrays import Floats, Integers
from microfacies.errors import MicrofaciesError, quote_error
from microfacies.methods.method import Examples, Predictor
from microfacies.methods.network_layers import DROPOUT, HIDDEN, Network
from microfacies.methods.network_predictor import SIDE, export_network
from microfacies.options import MethodOptions
from microfacies.runtime.executor import Executor
from microfacies.runtime.resources import Runtime

LEARNING_RATE = 0.001


def weigh_targets(examples: Examples, training: Examples) -> Floats:
    """Multiply each one-hot row by the largest class's count in `training` over its own class's."""
    counts = training.targets.sum(axis=0)
    weights = np.asarray(counts.max() / counts.clip(min=1), np.float32)
    return examples.targets if examples.is_number else examples.targets * weights


def sum_loss(scores: Tensor, targets: Tensor) -> Tensor:
    loss = functional.mse_loss if targets.shape[1] == 1 else functional.cross_entropy
    return loss(scores, targets, reduction="sum")


class OnCores:
    """A batch's gradient, one image to a core.

    An image's maps then stay in the cache, images may differ in size, and the sum is always taken
    in one order, so that the number of cores cannot change the result.
    """

    def __init__(self, network: Network, examples: Examples, executor: Executor) -> None:
        self.network, self.inputs, self.executor = network, examples.inputs, executor
        self.targets = torch.from_numpy(weigh_targets(examples, examples))
        self.others = [p for n, p in network.named_parameters() if not n.startswith("hidden")]

    def backward(self, batch: Integers, kept: Tensor) -> Tensor:
        """Set every parameter's gradient, and return the batch's mean weighted loss."""
        network = self.network

        def differentiate(at: int) -> tuple[Tensor, ...]:
            image = torch.from_numpy(self.inputs[batch[at]]).float()[None, None]
            features = network.extract_features(image)
            sums = network.hidden(features)
            scores = network.score(sums, kept[at])
            loss = sum_loss(scores, self.targets[batch[at]][None]) / len(batch)
            gradients = torch.autograd.grad(loss, [sums, *self.others])
            return loss.detach(), features.detach(), *gradients

        by_image = self.executor.map(differentiate, range(len(batch)))
        losses, features, at_sums, *rest = zip(*by_image, strict=True)
        for parameter, gradients in zip(self.others, rest, strict=True):
            parameter.grad = torch.empty_like(parameter).copy_(torch.stack(gradients).sum(dim=0))
        # In `cnn` this layer has 6.5 million weights: one product serves the whole batch.
        network.hidden.weight.grad = torch.cat(at_sums).T @ torch.cat(features)
        network.hidden.bias.grad = torch.cat(at_sums).sum(dim=0)
        return torch.stack(losses).sum()


class OnDevice:
    """A batch's gradient with the data resident on the device, in mixed precision, compiled."""

    def __init__(self, network: Network, examples: Examples, device: torch.device) -> None:
        self.network, self.device = network.to(device), device
        self.targets = torch.from_numpy(weigh_targets(examples, examples)).to(device)
        self.images = [torch.from_numpy(image).to(device) for image in examples.inputs]
        # bfloat16 needs no loss scaling. Older cards, which lack it, keep full precision.
        self.mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        one_size = len({image.shape for image in self.images}) == 1
        loss = self.measure_loss
        self.loss = torch.compile(loss) if one_size and device.type == "cuda" else loss

    def measure_loss(self, images: Tensor, targets: Tensor, kept: Tensor) -> Tensor:
        network = self.network
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed):
            scores = network.score(network.hidden(network.extract_features(images.float())), kept)
        return sum_loss(scores.float(), targets)

    def backward(self, batch: Integers, kept: Tensor) -> Tensor:
        by_size = defaultdict(list)
        for at, example in enumerate(batch):
            by_size[self.images[example].shape].append(at)
        self.network.zero_grad()
        total = torch.zeros((), device=self.device)
        for places in by_size.values():
            images = torch.stack([self.images[example] for example in batch[places]])[:, None]
            chosen = torch.from_numpy(batch[places]).to(self.device, non_blocking=True)
            neurons = kept[places].to(self.device, non_blocking=True)
            loss = self.loss(images, self.targets[chosen], neurons) / len(batch)
            loss.backward()  # type: ignore[no-untyped-call]
            total += loss.detach()
        return total


def train_network(
    name: str,
    training: Examples,
    validation: Examples,
    options: MethodOptions,
    seed: int,
    runtime: Runtime,
) -> Predictor:
    """Train the network called `name`, and keep the epoch with the least validation loss."""
    validation = replace(validation, targets=weigh_targets(validation, training))
    history: dict[str, list[float]] = defaultdict(list)
    best: dict[str, Floats] = {}
    best_epoch, least = 0, math.inf
    with (
        open_training(name, training, options, seed, runtime) as (network, run_epoch),
        runtime.progress.task(f"Training {name}", options["max_epochs"]) as advance,
    ):
        for epoch in range(options["max_epochs"]):
            history["training_loss"].append(run_epoch(len(training.inputs)))
            weights = copy_weights(network)
            scores = _score_validation(network, weights, validation, runtime.executor)
            for heading, figure in validation.validate(scores).items():
                history[heading].append(figure)
            if (loss := history["validation_loss"][-1]) < least or not best:
                best, best_epoch, least = weights, epoch, loss
            advance()
            if epoch - best_epoch >= options["patience"]:
                break
    return export_network(name, options["native_size"], best, dict(history))


def copy_weights(network: Network) -> dict[str, Floats]:
    """Copy the weights to NumPy, where further training leaves them alone."""
    return {key: w.cpu().contiguous().numpy().copy() for key, w in network.state_dict().items()}


def _score_validation(
    network: Network, weights: dict[str, Floats], validation: Examples, executor: Executor
) -> Floats:
    device = network.output.weight.device
    if device.type == "cpu":
        predictor = export_network(network.name, False, weights)
        vectors = executor.map(predictor.encode_prepared, validation.inputs)
        return predictor.head(np.stack(list(vectors)))
    inputs = validation.inputs
    size = max(1, 16 * SIDE**2 // inputs[0].size) if len({x.shape for x in inputs}) == 1 else 1
    with torch.no_grad():
        scores = []
        for start in range(0, len(inputs), size):
            images = torch.from_numpy(np.stack(inputs[start : start + size])).to(device)
            hidden = network.hidden(network.extract_features(images.float()[:, None]))
            scores.append(network.output(hidden.relu()))
    return torch.cat(scores).cpu().numpy()


def time_epoch(name: str, training: Examples, options: MethodOptions, runtime: Runtime) -> float:
    """Estimate an epoch's seconds from one batch. Validation adds about a tenth."""
    count = min(options["batch_size"], len(training.inputs))
    with open_training(name, training, options, 0, runtime) as (_, run_epoch):
        run_epoch(count)
        start = time.perf_counter()
        run_epoch(count)
        return 1.1 * (time.perf_counter() - start) * len(training.inputs) / count


@contextmanager
def open_training(
    name: str, training: Examples, options: MethodOptions, seed: int, runtime: Runtime
) -> Iterator[tuple[Network, Callable[[int], float]]]:
    """Give a new network, and a function that trains it on so many images and gives their loss."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = Network(name, training.targets.shape[1])
    rng = np.random.default_rng(seed)

    def run_epoch(count: int) -> float:
        order = rng.permutation(len(training.inputs))[:count]
        losses = []
        for batch in np.split(order, range(options["batch_size"], count, options["batch_size"])):
            kept = torch.from_numpy(rng.random((len(batch), HIDDEN)) >= DROPOUT)
            losses.append(engine.backward(batch, kept) * len(batch))
            optimiser.step()
        return float(torch.stack(losses).sum()) / count

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        on_card = _start_on_card(network, training, options, runtime)
        engine = on_card or OnCores(network, training, runtime.executor)
        optimiser = torch.optim.Adam(engine.network.parameters(), LEARNING_RATE, fused=True)
        yield engine.network, run_epoch
    except torch.OutOfMemoryError as error:
        raise MicrofaciesError(
            "The GPU is out of memory. Give fewer --slices, a smaller --batch-size or --device cpu."
        ) from error
    finally:
        torch.set_num_threads(threads)


def _start_on_card(
    network: Network, training: Examples, options: MethodOptions, runtime: Runtime
) -> OnDevice | None:
    """Copy `network` to a GPU that has shown that it can train it, or give None for the CPU.

    PyTorch calls a card available even where it has no code for it, and compiles only when called.
    """
    device = options["device"]
    if device == "cuda" and not torch.cuda.is_available():
        raise MicrofaciesError("PyTorch finds no CUDA device here. Give --device cpu.")
    if device == "cpu" or "cuda" in runtime.failed_devices or not torch.cuda.is_available():
        return None
    try:
        engine = OnDevice(copy.deepcopy(network), training, torch.device("cuda"))
        if device == "cuda":  # It was asked for, and compiling only adds speed.
            with suppress(Exception):
                return _try_steps(engine, options["batch_size"])
            engine.loss = engine.measure_loss
        return _try_steps(engine, options["batch_size"])
    except Exception as error:  # CUDA, cuDNN, Triton and the C compiler each have their own.
        cause = f"The GPU cannot train this network ({quote_error(error)})."
        remedy = (
            "To use it, install a PyTorch that supports it or, where only compiling fails, give "
            "--device cuda."
        )
        if isinstance(error, torch.OutOfMemoryError):
            remedy = "To use it, give fewer --slices or a smaller --batch-size."
        if device == "cuda":
            raise MicrofaciesError(f"{cause} Give --device cpu.") from error
        runtime.failed_devices.add("cuda")
        runtime.progress.say(f"{cause} The CPU is used instead. {remedy}")
        return None


def _try_steps(engine: OnDevice, batch_size: int) -> OnDevice:
    """Run a full batch and an epoch's last, which is compiled apart. `float` waits for the card."""
    count = len(engine.images)
    for length in (min(count, batch_size), count % batch_size or batch_size):
        float(engine.backward(np.arange(length), torch.ones(length, HIDDEN, dtype=torch.bool)))
    return engine
