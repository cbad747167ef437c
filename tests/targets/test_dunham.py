import pytest

from microfacies.targets.dunham import choose_colours, is_either, parse_between, sort_classes

DUNHAM = ("Mudstone", "Wackestone", "Packstone", "Grainstone")


def test_classes_come_in_textural_then_natural_order():
    names = ["F10", "grainstone", "F2", "Mudstone"]
    assert sort_classes(names) == ("Mudstone", "grainstone", "F2", "F10")


@pytest.mark.parametrize(
    "label", ["wackestone-packstone", "W/P", "p - w", "Packstone to Wackestone", "Wacke-/packstone"]
)
def test_a_label_between_two_textures_is_right_for_either(label):
    assert [is_either(label, name) for name in DUNHAM] == [False, True, True, False]


@pytest.mark.parametrize(
    "label", ["Bioclastic-Grainstone", "M_1", "M/G", "W/W", "Packstone", "grainstone-rudstone", "-"]
)
def test_other_labels_are_ordinary_classes(label):
    assert parse_between(label) is None


def test_a_texture_keeps_its_colour_and_no_other_class_takes_it():
    many = choose_colours(["F1", "F2", "WACKESTONE", "mudstone", "Rudstone", "F3"])
    assert many["WACKESTONE"] == choose_colours(["Wackestone"])["Wackestone"]
    assert len(set(many.values())) == 6
