"""Give a command its flags from the table of options."""

import os
from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperGroup

from microfacies.cli.terminal import Bars
from microfacies.errors import MicrofaciesError
from microfacies.options import Option, list_options, spell_out

#: A flag is parsed as the value for the first of these that its option may be, or else as text.
_TYPES = {Sequence[str]: list[str], os.PathLike[str]: Path} | {
    t: t for t in (str, bool, int, float)
}


def add_flags(command: Callable[..., None], without: Container[str]) -> Callable[..., None]:
    """Show Typer a flag for each of a command's `**options`, and pass on those that are given."""
    options = list_options(command)
    flags = [_make_flag(o) for n, o in options.items() if n != "progress" and n not in without]

    @wraps(command)
    def call(**values: Any) -> None:
        given = {name: value for name, value in values.items() if value is not None}
        command(**given, **({"progress": Bars()} if "progress" in options else {}))

    call.__signature__ = spell_out(command, flags)  # type: ignore[attr-defined]
    return call


def _make_flag(option: Option) -> Parameter:
    """A switch that is not simply off by default also gets its `--no-` form."""
    types = get_args(option.annotation) or (option.annotation,)
    parsed: Any = next((_TYPES[each] for each in _TYPES if each in types), str)
    negative = f"/--no-{option.flag[2:]}" * (parsed is bool and option.default is not False)
    flag = typer.Option(
        option.flag + negative,
        help=option.help,
        metavar=option.metavar,
        rich_help_panel=option.heading,
    )
    annotation = Annotated[parsed | None, flag]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


class EachFlagOnce(TyperGroup):
    """Refuses a flag that is given twice, of which Typer would silently keep the last."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            own = command.context_class(command, parent=ctx, info_name=name)
            given = command.make_parser(own).parse_args(list(rest))[2]
            for flag, count in Counter(given).items():
                if count > 1 and not flag.multiple:
                    spelled = " or ".join([flag.opts[0], *flag.secondary_opts])
                    raise MicrofaciesError(f"{spelled} is given {count} times. Give it once.")
        return name, command, rest
