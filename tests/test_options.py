"""Every option in the table reaches its keyword, its flag and the help of both."""

import inspect
import pydoc
import re
from pathlib import Path
from typing import get_args

import click
import pytest

import microfacies
from microfacies import MicrofaciesError
from microfacies.cli.commands import app
from microfacies.methods import METHODS
from microfacies.options import OPTIONS, list_options

COMMANDS = app.commands
VERBS = {name: getattr(microfacies, name) for name in COMMANDS}


def test_every_option_belongs_to_a_verb():
    assert {name for verb in VERBS.values() for name in list_options(verb)} == set(OPTIONS)


@pytest.mark.parametrize("name", [name for name in VERBS if name != "info"])
def test_each_field_is_a_keyword_with_its_meaning_in_the_help(name):
    verb, options = VERBS[name], list_options(VERBS[name])
    (group,) = get_args(verb.__annotations__["options"])
    parameters = inspect.signature(verb).parameters
    keywords = {name for name, each in parameters.items() if each.kind == each.KEYWORD_ONLY}
    assert keywords == set(options) == set(group.__annotations__)  # A field needs its docstring.
    shown = pydoc.plain(pydoc.render_doc(verb))
    for option in options.values():
        assert option.meaning.endswith(".")
        assert get_args(parameters[option.name].annotation)[1] == option.meaning
        assert re.search(rf"\n +{option.name}\n +{re.escape(option.meaning[:-1])}", shown)


@pytest.mark.parametrize("name", VERBS)
def test_each_keyword_is_a_flag_with_the_same_help(name):
    options = (each for each in COMMANDS[name].params if isinstance(each, click.Option))
    flags = {each.opts[0]: each.help for each in options if each.name in OPTIONS}
    expected = {o.flag: o.help for o in list_options(VERBS[name]).values() if o.name != "progress"}
    if name == "features":
        assert {"--labels", "--path-column", "--slices", "--plots"} < flags.keys()
        assert flags.items() < expected.items()
    else:
        assert flags == expected


def test_flags_arrive_as_keywords_of_their_types(monkeypatch):
    given = {}

    def evaluate(data, output, **options):
        given.update(options, progress=None)
        raise click.exceptions.Exit

    monkeypatch.setattr(microfacies, "evaluate", evaluate)
    flags = "--labels a.csv --method mlp --method cnn --seed 0 --min-lead .3 --bar-um 1mm --kind ct"
    switches = "--nested --no-report --no-log-target"
    app(["evaluate", "data", *flags.split(), *switches.split()], standalone_mode=False)
    assert given == {
        **{"labels": Path("a.csv"), "method": ["mlp", "cnn"], "seed": 0, "min_lead": 0.3},
        **{"bar_um": "1mm", "kind": "ct", "nested": True, "report": False, "log_target": False},
        "progress": None,
    }


def test_the_help_gives_the_range_or_the_choices_and_the_default():
    assert OPTIONS["slices"].help.endswith("each plug (1 to 10000; default 100).")
    assert OPTIONS["axis"].help.endswith("(z or y or x; default z).")
    parameters = inspect.signature(microfacies.train).parameters
    assert [parameters[name].default for name in ("method", "slices")] == ["texture", None]


@pytest.mark.parametrize("verb", [microfacies.train, microfacies.evaluate])
def test_the_help_names_every_method(verb):
    assert set(METHODS) <= set(re.findall(r"[\w-]+", list_options(verb)["method"].meaning))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slices": 0}, "--slices is 0. Give 1 to 10000."),
        ({"slices": 10_001}, "--slices is 10001"),
        ({"max_error": float("nan")}, "--max-error is nan"),
        ({"kind": "photo"}, '--kind is "photo". Give thin-section or ct.'),
        ({"device": "tpu"}, "Give auto or cpu or cuda."),
        ({"slices": 1, "min_lead": 1, "kind": None, "patience": None}, "no file or folder"),
    ],
)
def test_a_value_is_checked_before_the_data(options, message, tmp_path):
    with pytest.raises(MicrofaciesError, match=re.escape(message)):
        microfacies.train(data=tmp_path / "missing", **options)


@pytest.mark.parametrize("name", ["groupby", "folds"])
def test_a_misspelt_option_or_another_verbs_is_not_ignored(name):
    with pytest.raises(TypeError, match=rf"predict\(\) got an unexpected keyword .*{name}"):
        microfacies.predict("rock.model", "sections", **{name: None})
