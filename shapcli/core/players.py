"""Which columns play together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shapcli.core.arrays import Ints
from shapcli.core.errors import InputError, suggest


@dataclass(frozen=True)
class Players:
    names: list[str]
    of_column: Ints  # (columns,) the player that each column belongs to
    groups: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def of(cls, columns: Sequence[str], groups: Mapping[str, Sequence[str]]) -> Self:
        """Each column plays alone unless a group holds it; a group stands where its first column does."""
        if not groups:
            return cls(list(columns), np.arange(len(columns)), {})
        player = {column: column for column in columns}
        grouped: set[str] = set()
        for name, members in groups.items():
            if not members:
                raise InputError(f"Group {name!r} has no columns.", "Write it as --group NAME=a,b.")
            for member in members:
                if member not in player:
                    cause = f"Group {name!r} names {member!r}, which is not a feature of the model."
                    raise InputError(cause, suggest(member, columns))
                if member in grouped:
                    raise InputError(f"Column {member!r} is grouped twice.", "Put it in one group only.")
                grouped.add(member)
                player[member] = name
        for name in groups:
            if name in player and name not in grouped:
                raise InputError(f"Group {name!r} has the name of another feature.", "Rename the group.")
        position = {name: at for at, name in enumerate(dict.fromkeys(player.values()))}
        of_column = np.array([position[player[column]] for column in columns], int)
        return cls(list(position), of_column, {name: list(members) for name, members in groups.items()})
