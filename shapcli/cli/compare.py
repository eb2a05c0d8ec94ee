"""The compare command."""

from typing import Annotated

import typer

from shapcli.cli import options as o
from shapcli.cli.boundary import Exit, say
from shapcli.cli.session import Delivery, session
from shapcli.core.options import VALUE_FUNCTIONS, GameOptions, SolveOptions

WRITERS = {
    "table": "shapcli.output.comparison_formats:write_table",
    "markdown": "shapcli.output.comparison_formats:write_table",
    "json": "shapcli.output.comparison_formats:write_json",
    "jsonl": "shapcli.output.comparison_formats:write_jsonl",
    "csv": "shapcli.output.comparison_formats:write_csv",
}
VALUES_HELP = f"Repeat for each of {', '.join(VALUE_FUNCTIONS)}. Default: interventional and generative."
Values = Annotated[list[str] | None, o.option("--value", metavar="NAME", panel=o.GAME, help=VALUES_HELP)]


def compare(
    model: o.Model,
    table: o.Rows,
    data: o.Data = None,
    reference_size: o.ReferenceSize = None,
    target: o.Target = None,
    rows: o.RowNumbers = None,
    id: o.Id = None,
    encoding: o.Encoding = "utf-8",
    imports: o.Imports = None,
    trusted: o.Trusted = None,
    values: Values = None,
    scale: o.Scale = "auto",
    label: o.Class = None,
    group: o.Groups = None,
    method: o.Method = "auto",
    budget: o.Budget = None,
    tolerance: o.Tolerance = None,
    residuals: o.Residuals = None,
    seed: o.Seed = 0,
    format: o.Format = None,
    json: o.Json = False,
    output: o.Output = None,
    top: o.Top = None,
    jobs: o.Jobs = None,
    cluster: o.Cluster = None,
    quiet: o.Quiet = False,
    traceback: o.Traceback = False,
) -> None:
    """Explain the same rows under several value functions, side by side.

    Example: shapcli compare model.pkl rows.csv --data train.csv --value interventional --value copula
    """
    inputs = [model, model.rpartition(":")[0], table, data, *(imports or [])]
    with session(Delivery(format, json, output, quiet, traceback, top), WRITERS, inputs) as current:
        game = GameOptions(None, scale, label, o.parse_groups(group), reference_size)
        solve = SolveOptions(method, budget, tolerance, seed, residuals)

        from shapcli.inputs.dataset import Selection
        from shapcli.inputs.model_file import load_model
        from shapcli.inputs.row_spec import RowSpec
        from shapcli.workflows.compare import compare_scene
        from shapcli.workflows.parallel import open_workers
        from shapcli.workflows.scene import Scene, Sources

        selection = Selection(None if rows is None else RowSpec.parse(rows), id, target)
        sources = Sources(load_model(model, imports or (), trusted or ()), table, data, selection, encoding)
        with open_workers(jobs, cluster) as workers:
            result = compare_scene(Scene(sources, game, solve), values or [], workers, current.reporter)
        current.reporter.close()
        current.deliver(result)
        current.warn(result.warnings)
    if failed := [name for name, each in result.explanations.items() if not each.efficient.all()]:
        say(f"The efficiency check failed under {', '.join(failed)}.")
        raise typer.Exit(Exit.CHECK_FAILED)
