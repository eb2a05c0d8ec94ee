"""The game commands."""

from typing import Annotated

import typer

from shapcli.cli import options as o
from shapcli.cli.session import Delivery, session

app = typer.Typer(help="Solve a cooperative game.", no_args_is_help=True)
WRITERS = {
    "table": "shapcli.output.game_table:write",
    "markdown": "shapcli.output.game_table:write",
    "json": "shapcli.output.json_files:write_document",
    "jsonl": "shapcli.output.json_files:write_document",
}


@app.command()
def miners(
    n: Annotated[int, typer.Option(help="How many miners.")] = 3,
    format: o.Format = None,
    json: o.Json = False,
    output: o.Output = None,
    traceback: o.Traceback = False,
) -> None:
    """It takes two miners to carry out a nugget."""
    with session(Delivery(format, json, output, traceback=traceback), WRITERS) as current:
        from shapcli.games.miners import miners
        from shapcli.workflows.game import solve_game

        table = miners(n)
        current.deliver(solve_game([str(player + 1) for player in range(n)], table))


@app.command()
def file(
    path: Annotated[str, typer.Argument(metavar="FILE", help="A CSV file with the columns coalition,value.")],
    format: o.Format = None,
    json: o.Json = False,
    output: o.Output = None,
    traceback: o.Traceback = False,
) -> None:
    """A game that lists the value of each coalition."""
    with session(Delivery(format, json, output, traceback=traceback), WRITERS, [path]) as current:
        from shapcli.inputs.game_file import read_game
        from shapcli.workflows.game import solve_game

        current.deliver(solve_game(*read_game(path)))
