"""v(S) = E[f(X) | X_S = x_S], under a mixture that is fitted to columns of any kind."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from shapcli.core.arrays import Floats, Ints, equal_rows, spans
from shapcli.core.conditioning import find_stars
from shapcli.core.errors import counted
from shapcli.core.game import Batch
from shapcli.core.threads import limited_threads
from shapcli.core.traits import Column, Traits
from shapcli.models.encoding import choose_encoder
from shapcli.models.mixes import pick_cells
from shapcli.values.base import Setting, ValueFunction
from shapcli.values.density.column_code import TableCode
from shapcli.values.density.mixture import Cases, Mixture, fit_mixture
from shapcli.values.density.mixture_draws import OWN_ROW, Clusters, Draws, Layout, draw_sources, gather
from shapcli.values.density.normal import Normal, even_uniforms
from shapcli.values.density.normal_scores import CELLS
from shapcli.values.fitted import DrawnGame, check_size, draw_count

MIN_ROWS = 20
MAX_COLUMNS = 500
#: More rows than this would slow the fit and hardly change it.
MAX_FITTED_ROWS = 50_000
#: At this many evaluations the sampling error is about 1%, well below that of the fitted mixture.
DEFAULT_BUDGET = 150_000


class Generative(ValueFunction):
    approximate = True

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        setting = self.drop_weights(MIN_ROWS)
        check_size(setting, "generative", MIN_ROWS, MAX_COLUMNS)
        self.code, rng = (
            TableCode.of(setting.reference, setting.predictor.model.schema),
            np.random.default_rng(setting.seed),
        )
        self.layout = _layout(self.code)
        # Threads change the rounding, which the fit could magnify into a different mixture.
        with limited_threads(1):
            cases = self._cases(setting.reference.iloc[rng.permutation(len(setting.reference))[:MAX_FITTED_ROWS]], rng)
            mixture, tried = fit_mixture(cases, rng)
        self.clusters = _clusters(mixture, self.layout)
        self.encoder = choose_encoder(setting.predictor, setting.reference, setting.trial)
        self.encoded = np.ascontiguousarray(self.encoder.reference.matrix)
        self.diagnostics = {
            "clusters": len(mixture),
            "fitted_rows": len(cases),
            "held_out_log_likelihood": tried[len(mixture)],
            "held_out_gain": tried[len(mixture)] - tried[1],
            "summary": f"A mixture of {counted(len(mixture), 'cluster')}, chosen by held-out likelihood.",
        }

    def _cases(self, frame: pd.DataFrame, rng: np.random.Generator) -> Cases:
        states, scores = self.code.read(frame)
        cells = (states + self.layout.starts[:-1]).ravel().astype(np.int32)
        ends = np.arange(0, states.size + 1, states.shape[1], dtype=np.int32)
        indicators = sparse.csr_array((np.ones(states.size), cells, ends), (len(frame), self.layout.starts[-1]))
        if np.isnan(scores).any():
            scores[0] = np.where(np.isnan(scores).all(axis=0), 0.0, scores[0])
            scores = Normal.fit(scores).complete(scores, rng)
        steps = [np.median(np.diff(column.scoring.scores)) for column in self.code.columns if column.scoring]
        return Cases(indicators, scores, np.square(steps) / 12)

    @cached_property
    def draws(self) -> Draws:
        (d, k), width = self.clusters.means.shape, len(self.code.columns)
        uniforms = even_uniforms(draw_count(self.setting, width + d + k), width + d + k, self.setting.seed)
        noise, quantiles, race = np.split(uniforms, [d, d + width], axis=1)
        return Draws(*map(np.ascontiguousarray, (-np.log(-np.log(race)), quantiles, ndtri(noise))))

    @cached_property
    def unconditional(self) -> tuple[Floats, Traits]:
        """The model's value at each draw, and the draw's traits."""
        game, n = self.game(self.setting.sample.iloc[:1]), len(self.setting.players)
        nobody = Batch(np.zeros((1, 1), int), np.arange(game.n_components), np.zeros((1, 1, n), bool))
        sources = game.sources(nobody)[0, :, 0]
        parts = spans(len(sources), game.call_size)
        values = np.concatenate([game.predict(game.gathered(sources[None, part], game.x)) for part in parts])
        columns = (
            Column.of_numbers(player, self.code.columns[at].numbers(self.setting.reference.iloc[:, at])[sources[:, at]])
            for at, player in enumerate(self.setting.players.of_column)
        )
        return values, Traits.of(columns, values[:, 0])

    def game(self, frame: pd.DataFrame) -> "GenerativeGame":
        return GenerativeGame(self, frame)


class GenerativeGame(DrawnGame):
    """Every cell of a point is copied from the row or from the reference, so it is one that its column can hold."""

    drawn = True
    default_budget = DEFAULT_BUDGET

    def __init__(self, value: Generative, frame: pd.DataFrame) -> None:
        encoded = value.encoder.encode(frame)
        super().__init__(value.setting, len(frame), encoded.matrix.shape[1], encoded.predict)
        self.value, self.frame, self.x = value, frame, np.ascontiguousarray(encoded.matrix)
        self.states, self.scores = value.code.read(frame)
        self.n_components = len(value.draws.noise)

    @cached_property
    def empty_values(self) -> Floats:
        return self.value.unconditional[0]

    def traits(self) -> Traits:
        return self.value.unconditional[1]

    def sources(self, batch: Batch) -> Ints:
        """(r, c, m, columns): the reference row behind each cell, or OWN_ROW."""
        value, rows = self.value, batch.rows[:, 0]
        members = np.ascontiguousarray(batch.coalitions[..., value.setting.players.of_column])
        model = (value.clusters, value.layout, value.draws, np.ascontiguousarray(batch.components, np.int64), members)
        has_stars = any(find_stars(members[0]))
        sources = np.empty((*batch.shape, members.shape[2]), np.int32)
        for _, alike in equal_rows(np.isnan(self.scores[rows])):
            # A few rows at a time keep the kernel's working arrays in cache.
            for some in (alike[part] for part in spans(len(alike), 32)):
                sources[some] = draw_sources(*model, has_stars, self.states[rows[some]], self.scores[rows[some]])
        return sources

    def points(self, batch: Batch) -> Floats:
        sources = self.sources(batch).reshape(len(batch.rows), -1, self.frame.shape[1])
        return self.gathered(sources, self.x[batch.rows[:, 0]])

    def gathered(self, sources: Ints, own: Floats) -> Floats:
        return gather(sources, self.value.encoder.origin, self.value.encoded, own)

    def made_up(self, batch: Batch) -> pd.DataFrame:
        reference, sources = self.value.setting.reference, self.sources(batch)
        sources = np.where(sources == OWN_ROW, len(reference) + batch.rows[..., None, None], sources)
        return pick_cells(pd.concat([reference, self.frame]), sources.reshape(batch.size, -1))


def _layout(code: TableCode) -> Layout:
    axis = np.full(len(code.columns), -1)
    axis[code.scored] = np.arange(len(code.scored))
    state_rows = [np.r_[column.state_rows, -1][: column.n_states] for column in code.columns]
    cell_rows = [column.scoring_rows[column.scoring.value_of_cell] for column in code.columns if column.scoring]
    starts = np.r_[0, np.cumsum(code.sizes)]
    return Layout(starts, axis, np.concatenate(state_rows), np.array(cell_rows, np.int32).reshape(-1, CELLS))


def _clusters(mixture: Mixture, layout: Layout) -> Clusters:
    cumulative = np.hstack([np.cumsum(part, axis=1) for part in np.split(mixture.shares, layout.starts[1:-1], axis=1)])
    roots = np.linalg.cholesky(mixture.covariances).transpose(1, 2, 0)
    parts = np.log(mixture.weights), np.log(mixture.shares.T), cumulative, mixture.means.T, mixture.covariances.T, roots
    return Clusters(*map(np.ascontiguousarray, parts))
