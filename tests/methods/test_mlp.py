import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

import microfacies
from microfacies import methods
from microfacies.methods.method import Examples
from microfacies.methods.mlp import prepare_features
from microfacies.options import MethodOptions
from microfacies.runtime.progress import Progress
from microfacies.synthetic.sections import draw_section
from microfacies.views.view import View, fill_masked


def cross_entropy(scores, targets):
    return float(-(log_softmax(scores, axis=1) * targets).sum(axis=1).mean())


def squared_error(scores, targets):
    return float(np.mean((scores - targets) ** 2))


def examples(seed, count=120, number=False, rank=2):
    """Features that mix `rank` causes, and classes of the first two that no line can part."""
    causes = np.random.default_rng(seed).normal(size=(count, rank))
    vectors = 50 + causes @ np.random.default_rng(0).normal(size=(rank, 23))
    classes = np.eye(2)[(causes[:, 0] * causes[:, 1] > 0).astype(int)]
    targets, loss = (abs(causes[:, :1]), squared_error) if number else (classes, cross_entropy)
    return Examples([np.stack([row, row]) for row in vectors], targets, np.arange(count), loss)


def fitted(training, validation, seed=0, **options):
    method = methods.create("mlp", MethodOptions(**options), Progress())
    return method.fit(training, validation, seed, None)


def scores(predictor, held):
    return predictor.head(np.stack([predictor.encode_prepared(each) for each in held.inputs]))


def view_of(pixels, mask=None):
    return View(
        np.ascontiguousarray(fill_masked(pixels, mask)), (0, 0, *pixels.shape[1::-1]), mask=mask
    )


@pytest.fixture(scope="module")
def field():
    return draw_section("Wackestone", 1)[0]


def test_it_learns_what_no_line_can():
    predictor, test = fitted(examples(1), examples(2)), examples(3)
    assert np.mean(scores(predictor, test).argmax(axis=1) == test.targets.argmax(axis=1)) > 0.85
    assert predictor.history["epoch"] == [20, 40, 60, 80, 100]
    assert set(predictor.history) > {"training_loss", "validation_loss", "validation_accuracy"}


def test_it_learns_a_number():
    training, validation, test = (examples(seed, number=True) for seed in (1, 2, 3))
    predictor = fitted(training, validation)
    assert squared_error(scores(predictor, test), test.targets) < 0.05 * test.targets.var()
    assert list(predictor.history) == ["epoch", "training_loss", "validation_loss"]


@pytest.mark.parametrize(("rank", "inputs"), [(2, 2), (13, 13), (20, 13)])
def test_the_layers_are_13_or_the_rank_then_9(rank, inputs):
    arrays = fitted(examples(1, rank=rank), None, max_epochs=1).parts.arrays
    assert (arrays["hidden"].shape, arrays["output"].shape) == ((inputs + 1, 9), (10, 2))


def test_it_stops_early_and_keeps_the_best_weights():
    contrary = replace(examples(2), targets=1 - examples(2).targets)
    predictor = fitted(examples(1), contrary, max_epochs=2000, patience=2)
    losses = predictor.history["validation_loss"]
    assert len(losses) == np.argmin(losses) + 3
    assert cross_entropy(scores(predictor, contrary), contrary.targets) == min(losses)


def test_copies_are_learnt_from_but_not_validated_on():
    def spoilt(held):
        return replace(held, inputs=[each * [[1], [2]] for each in held.inputs])

    usual = fitted(examples(1), examples(2), max_epochs=20).history
    assert fitted(examples(1), spoilt(examples(2)), max_epochs=20).history == usual
    assert fitted(spoilt(examples(1)), examples(2), max_epochs=20).history != usual


def test_the_seed_decides_and_the_parts_restore():
    first, again, other = (fitted(examples(1), None, seed, max_epochs=5) for seed in (0, 0, 1))
    expected = scores(first, examples(2))
    assert (scores(methods.restore("mlp", again.parts), examples(2)) == expected).all()
    assert (scores(other, examples(2)) != expected).all()


def test_identical_images_give_even_odds():
    same = replace(examples(1, 8), inputs=[np.ones((2, 23))] * 8, targets=np.eye(2).repeat(4, 0))
    assert np.ptp(scores(fitted(same, None), examples(2)), axis=1).max() < 0.1


def test_two_rows_stand_for_the_flips_and_turns(field):
    upright, turned = prepare_features(view_of(field))
    assert abs(upright - turned).max() > 0.1
    for move, row in ((np.fliplr, upright), (np.flipud, upright), (np.rot90, turned)):
        assert prepare_features(view_of(move(field)))[0] == pytest.approx(row, rel=0.02)


def test_counts_do_not_follow_the_image_size():
    tile = np.pad(np.full((20, 20), 255, np.uint8), 10)
    for zoom in (1, 40):
        vector = prepare_features(view_of(tile.repeat(zoom, 0).repeat(zoom, 1)))[0]
        assert vector[4] ** 2 == pytest.approx(680 * 700 / 4, rel=0.02)


def test_totals_do_not_show_how_much_was_masked():
    dots = np.tile(np.pad(np.full((8, 8), 255, np.uint8), 6), (35, 34))
    mask = np.arange(700)[:, None] + np.zeros(680) >= 200
    whole, masked = (prepare_features(view_of(dots, each))[0] for each in (None, mask))
    assert masked == pytest.approx(whole, rel=0.01)


@pytest.mark.parametrize("shape", [(1, 1), (16, 3000)])
def test_a_blank_view_has_finite_features(shape):
    assert prepare_features(view_of(np.full(shape, 90, np.uint8)))[0].tolist() == [1] + [0] * 22


def test_a_model_file_predicts_with_numpy_alone(sections, tmp_path):
    path = tmp_path / "rock.model"
    microfacies.train(sections, path, method="mlp")
    script = (
        "import sys, microfacies, numpy\n"
        "print(microfacies.predict(*sys.argv[1:]).specimen_rows[0]['predicted'])\n"
        "blank = microfacies.predict(sys.argv[1], numpy.full((99, 99, 3), 200, 'uint8'))\n"
        "print(blank.specimen_rows[0]['status'] != 'accepted')\n"
        "print(*{'torch', 'sklearn', 'scipy', 'skimage', 'pandas'} & set(sys.modules))"
    )
    image = next(sections.glob("Grainstone/*/*.jpg"))
    output = subprocess.check_output([sys.executable, "-c", script, path, image], text=True)
    assert output.split() == ["Grainstone", "True"]


def test_sycamore(real_data):
    folder = real_data / "sycamore"
    results = microfacies.evaluate(folder, labels=folder / "labels.csv", method="mlp")
    assert results.run["metrics"]["mlp"]["views"]["accuracy"] >= 0.66
