"""Make a command from a function, with its flags from the table of options."""

import os
from collections import Counter
from collections.abc import Callable, Container, Sequence
from inspect import getdoc
from pathlib import Path
from typing import Any, get_args

import click

from microfacies.cli.terminal import Bars
from microfacies.errors import MicrofaciesError
from microfacies.options import OPTIONS, Option, list_options

PATH = click.Path(path_type=Path, readable=False)
#: A flag is parsed as the value for the first of these that its option may be, or else as text.
_TYPES = {os.PathLike[str]: PATH} | {each: each for each in (str, bool, int, float)}


class Command(click.Command):
    """Runs `function`. Its arguments are declared in their annotations, its flags in the table."""

    def __init__(self, function: Callable[..., None], epilog: str, without: Container[str]) -> None:
        self._function, self._options = function, list_options(function)
        notes = (getattr(each, "__metadata__", ()) for each in function.__annotations__.values())
        own = [parameter for each in notes for parameter in each]
        flags = [
            _make_flag(o) for n, o in self._options.items() if n != "progress" and n not in without
        ]
        name, text = function.__name__, getdoc(function) or ""
        first = text.partition("\n")[0]
        super().__init__(name, params=own + flags, help=text, short_help=first, epilog=epilog)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse a flag that is given twice, of which Click would silently keep the last."""
        for flag, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not flag.multiple:
                spelled = " or ".join([flag.opts[0], *flag.secondary_opts])
                raise MicrofaciesError(f"{spelled} is given {count} times. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        """Pass on the arguments, and the flags that were given."""
        given = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in ctx.params.items()
            if ctx.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        }
        try:
            self._function(**given, **({"progress": Bars()} if "progress" in self._options else {}))
        except KeyboardInterrupt:  # Click's own status for it, 1, means something else here.
            ctx.exit(130)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the flags under the table's headings."""
        groups: dict[str, list[tuple[str, str]]] = {}
        for flag in self.get_params(ctx):
            if isinstance(flag, click.Option) and (record := flag.get_help_record(ctx)):
                heading = OPTIONS[flag.name].heading if flag.name in OPTIONS else None
                groups.setdefault(heading or "Options", []).append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _make_flag(option: Option) -> click.Option:
    """A switch that is not simply off by default also gets its `--no-` form."""
    types = get_args(option.annotation) or (option.annotation,)
    parsed = next((_TYPES[each] for each in _TYPES if each in types), str)
    negative = f"/--no-{option.flag[2:]}" * (parsed is bool and option.default is not False)
    how: dict[str, Any] = {"type": parsed, "multiple": Sequence[str] in types}
    how = {"is_flag": True} if parsed is bool else how
    return click.Option([option.flag + negative], help=option.help, metavar=option.metavar, **how)
