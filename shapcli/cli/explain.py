"""The explain command."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from shapcli.cli.boundary import fail_check
from shapcli.cli.command import ModelArgument, RowsArgument
from shapcli.cli.session import Session, input_files, session
from shapcli.core.errors import counted
from shapcli.core.runtime import no_collections
from shapcli.options.explaining import ExplainOptions
from shapcli.options.output import Delivery, ShowOptions
from shapcli.render.formats import WRITERS
from shapcli.results.recorded import describe_recorded

if TYPE_CHECKING:
    from shapcli.results.explanation import Explanation, Run


def explain(
    model: ModelArgument, table: RowsArgument, options: ExplainOptions, delivery: Delivery, view: ShowOptions
) -> None:
    """Split a model's predictions among its features.

    Example: shapcli explain model.pkl row.csv --data train.csv
    """
    inputs = input_files(model, table, options.data, options.names, *options.import_)
    with session(delivery, WRITERS["explanation"], inputs, view) as current:
        options = _with_what_is_drawn(options, view)
        with no_collections():
            from shapcli.explainer import Explainer

            explainer = Explainer.unprepared(model, options, current.reporter, for_json=current.view.format == "json")
        with explainer.stream(table, options.rows) as chunks:
            failure = deliver_explanation(chunks, current)
    if failure:
        fail_check(failure)


def _with_what_is_drawn(options: ExplainOptions, view: ShowOptions) -> ExplainOptions:
    if view.plot == "residuals" and options.residuals is None:
        return replace(options, residuals=True)
    if view.plot == "interactions":
        return replace(options, interactions=True)
    return replace(options, steps=True) if view.plot == "lattice" else options


def deliver_explanation(chunks: Iterable["Explanation"], current: Session) -> str | None:
    """Returns what failed, if anything did."""
    inefficient = 0
    runs: list[Run] = []

    def watched() -> Iterator["Explanation"]:
        nonlocal inefficient
        for chunk in chunks:
            inefficient += int((~chunk.efficient).sum())
            runs[:] = [chunk.run]
            yield chunk
        current.reporter.close()

    current.deliver(watched())
    (run,) = runs
    mismatch = describe_recorded(run.recorded) if run.recorded and run.recorded["differing"] else None
    current.warn(warning for warning in run.warnings if warning != mismatch)
    if inefficient:
        return f"The efficiency check failed for {counted(inefficient, 'row')}."
    return mismatch
