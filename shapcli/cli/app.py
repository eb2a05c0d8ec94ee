"""The shapcli command."""

import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from shapcli import __version__
from shapcli.cli import check, compare, diff, explain, game, gap, importance, show
from shapcli.cli.command import add_command
from shapcli.cli.help import Group
from shapcli.core.runtime import collect_less_often, forgive_stderr, on_a_roomy_stack, skip_last_collection

app = typer.Typer(
    name="shapcli",
    cls=Group,
    rich_markup_mode=None,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (explain.explain, compare.compare, gap.gap, importance.importance, check.check, diff.diff, show.show):
    add_command(app, command)
app.add_typer(game.app, name="game")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"shapcli {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Shapley values for models and cooperative games.

    Example: shapcli explain model.pkl row.csv --data train.csv
    """


def run() -> None:
    _fill_closed_streams()
    forgive_stderr()
    collect_less_often()
    try:
        on_a_roomy_stack(lambda: app(prog_name="shapcli"))
    finally:
        # What a model's C code has buffered is written at exit, and must not land behind the result.
        with suppress(OSError):
            sys.stdout.flush()
            os.dup2(2, 1)
        skip_last_collection()


def _fill_closed_streams() -> None:
    """Otherwise the next file to be opened takes a closed stream's number, and gets what was meant for the stream."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # The lowest free number is the stream's own. Read-only, so that a result sent there fails and is not lost.
            descriptor = os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, closefd=False))
