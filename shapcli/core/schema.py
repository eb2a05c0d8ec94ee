"""What a model knows of the columns that it was trained on."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Schema:
    """Columns are keyed by position, since a model may have no names for them."""

    names: list[str] | None = None
    width: int | None = None
    #: The categories of the columns that have them, with the types that training gave them.
    levels: dict[int, list[Any]] = field(default_factory=dict)
    #: Columns that must reach the model as pandas categoricals.
    categorical: frozenset[int] = frozenset()
    #: Columns that the model is known to read as numbers.
    numeric: frozenset[int] = frozenset()
    #: Columns that it reads as free text, and those that it drops unread.
    text: frozenset[int] = frozenset()
    unused: frozenset[int] = frozenset()
    #: It reads a categorical column that has no `levels` by its codes, so it must be given the training categories.
    by_code: bool = False
    #: Its `names` have an underscore for each space, and it takes either spelling.
    underscored: bool = False
