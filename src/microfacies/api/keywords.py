"""Give a verb its keywords from the table of options."""

import inspect
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, getdoc
from types import NoneType
from typing import Annotated, Any, TypeVar, cast, get_args

from microfacies.errors import MicrofaciesError
from microfacies.options import Option, list_options

Verb = TypeVar("Verb", bound=Callable[..., object])


def takes_options(verb: Verb) -> Verb:
    """Check a verb's `**options`, and list each in its signature and its docstring.

    A misspelt option is refused, as it would otherwise be ignored. None counts as not given.
    """
    options = list_options(verb)
    usual = inspect.signature(verb)
    own = [each for each in usual.parameters.values() if each.kind != each.VAR_KEYWORD]
    signature = usual.replace(parameters=[*own, *map(_make_parameter, options.values())])

    @wraps(verb)
    def call(*arguments: Any, **keywords: Any) -> object:
        for name, value in list(keywords.items()):
            if name not in signature.parameters:
                raise TypeError(f"{verb.__name__}() got an unexpected keyword argument {name!r}")
            if name in options and value is None:
                del keywords[name]
            elif name in options:
                _check(options[name], value)
        return verb(*arguments, **keywords)

    listed = "".join(f"{name}\n    {option.help}\n" for name, option in options.items())
    section = f"Other Parameters\n----------------\n{listed}\nExamples\n"
    call.__doc__ = (getdoc(verb) or "").replace("Examples\n", section)
    call.__signature__ = signature  # type: ignore[attr-defined]
    return cast(Verb, call)


def _make_parameter(option: Option) -> Parameter:
    """Its default is None where a model, a sheet or the computer may overrule the table's."""
    default = None if NoneType in get_args(option.annotation) else option.default
    annotation = Annotated[option.annotation, option.meaning]  # type: ignore[name-defined]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _check(option: Option, value: Any) -> None:
    if option.choices and value not in option.choices:
        raise MicrofaciesError(f'{option.flag} is "{value}". Give {option.allowed}.')
    if option.limits and not option.limits[0] <= value <= option.limits[1]:
        raise MicrofaciesError(f"{option.flag} is {value}. Give {option.allowed}.")
