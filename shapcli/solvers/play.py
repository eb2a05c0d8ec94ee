"""Plays designs on component games, in batches of bounded size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import tee

import numpy as np

from shapcli.core.arrays import Bools, Floats, Ints, spans
from shapcli.core.game import Batch, Control, Game
from shapcli.solvers.designs import Design


@dataclass(frozen=True)
class Seating:
    """One design, played in c slots. A slot is a component game of r rows, with its players put in their places."""

    design: Design
    rows: Ints  # (r, c) or (r, 1)
    components: Ints  # (c,)
    #: (c or 1, players): each player's place in the design. Null players get `design.players`.
    places: Ints

    def __getitem__(self, slots: slice) -> "Seating":
        rows = self.rows if self.rows.shape[1] == 1 else self.rows[:, slots]
        places = self.places if len(self.places) == 1 else self.places[slots]
        return Seating(self.design, rows, self.components[slots], places)

    def batch(self, part: slice) -> Batch:
        members = self.design.coalitions(part)
        padded = np.concatenate([members, np.zeros((1, members.shape[1]), bool)])
        # Players are the slowest axis in memory, which is the layout that columns are mixed in.
        return Batch(self.rows, self.components, padded[self.places.T].transpose(1, 2, 0))

    def by_player(self, by_place: Floats) -> Floats:
        """(r, c, outputs, places) to (r, c, outputs, players), with 0 for null players."""
        padded = np.concatenate([by_place, np.zeros((*by_place.shape[:-1], 1))], axis=-1)
        return np.take_along_axis(padded, self.places[None, :, None], axis=-1)

    def by_pair(self, by_places: Floats, pairs: Ints) -> Floats:
        """(r, c, outputs, places, places) to (r, c, outputs, pairs), with 0 for a pair that has a null player."""
        padded = np.pad(by_places, [(0, 0)] * 3 + [(0, 1)] * 2)
        cells = self.places[:, pairs[:, 0]] * padded.shape[-1] + self.places[:, pairs[:, 1]]
        return np.take_along_axis(padded.reshape(*padded.shape[:3], -1), cells[None, :, None], axis=-1)


@dataclass(frozen=True)
class Outcome:
    seating: Seating
    gains: Floats  # (r, c, outputs, coalitions): v(S) - v(empty)
    total: Floats  # (r, c, outputs): v(everyone) - v(empty)


def places_in_order(active: Bools, size: int) -> Ints:
    """Places for (slots, players) active players, first come first served."""
    return np.where(active, np.cumsum(active, axis=1) - 1, size)


def play(game: Game, seatings: Iterable[Seating], control: Control | None = None) -> Iterator[Outcome]:
    """The outcomes of the seatings, each cut into as many pieces as the game's batch size asks for.

    A control's outputs follow those of the game.
    """
    to_ask, to_collect = tee(piece for seating in seatings for piece in _pieces(game, seating))
    batches = (piece.batch(part) for piece in to_ask for part in _parts(game, piece))
    answers = game.values(batches) if control is None else _with_control(game, control, batches)
    for piece in to_collect:
        empty = game.starts(piece.rows, piece.components)
        total = game.full_values[piece.rows] - empty
        if control:
            empty = np.concatenate([empty, np.zeros(empty.shape)], axis=-1)
            total = np.concatenate([total, control.full_values(piece.rows, piece.components)], axis=2)
        gains = np.empty((*total.shape, piece.design.size))
        for part in _parts(game, piece):
            np.subtract(next(answers).transpose(0, 1, 3, 2), empty[..., None], out=gains[..., part])
        yield Outcome(piece, gains, total)


def _with_control(game: Game, control: Control, batches: Iterable[Batch]) -> Iterator[Floats]:
    for values, controls in game.workers.map(type(control).evaluate, control, batches, None):
        game.count(values)
        yield np.concatenate([values, controls], axis=3)


def _pieces(game: Game, seating: Seating) -> Iterator[Seating]:
    slots = game.batch_size // (len(seating.rows) * max(seating.design.size, 1))
    return (seating[part] for part in spans(len(seating.components), slots))


def _parts(game: Game, piece: Seating) -> Iterator[slice]:
    return spans(piece.design.size, game.batch_size // len(piece.rows))
