"""The shapcli command."""

from typing import Annotated

import typer

from shapcli import __version__
from shapcli.cli import check, compare, diff, explain, game, importance, show

app = typer.Typer(
    name="shapcli",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (explain.explain, compare.compare, importance.importance, check.check, diff.diff, show.show):
    app.command()(command)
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
    app(prog_name="shapcli")
