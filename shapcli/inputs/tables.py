"""Tables, from files or from memory."""

import io
from collections.abc import Set
from typing import Any

import pandas as pd

from shapcli.core.errors import InputError
from shapcli.inputs.files import display_name, open_input, sha256


class Table:
    name: str
    columns: list[str]
    sha256: str | None = None

    def read(self, text: Set[str]) -> pd.DataFrame:
        """All rows; the `text` columns stay text."""
        raise NotImplementedError


class FrameTable(Table):
    def __init__(self, data: Any, name: str) -> None:
        frame = data.to_frame().T.infer_objects() if isinstance(data, pd.Series) else pd.DataFrame(data)
        self.frame, self.name = frame.rename(columns=str), name
        self.columns = list(self.frame.columns)

    def read(self, text: Set[str]) -> pd.DataFrame:
        return self.frame


class CsvTable(Table):
    def __init__(self, path: str, encoding: str = "utf-8") -> None:
        self.name, self.encoding = display_name(path), encoding
        self.separator = "\t" if path.endswith(".tsv") else ","
        with open_input(path) as file:
            self.sha256, self.content = sha256(file), file.read()
        self.columns = list(self._parse(nrows=0).columns)

    def read(self, text: Set[str]) -> pd.DataFrame:
        missing = {name: [""] if name in text else ["", "NA", "NaN", "nan"] for name in self.columns}
        return self._parse(dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=missing)

    def _parse(self, **options: Any) -> pd.DataFrame:
        try:
            source = io.BytesIO(self.content)
            return pd.read_csv(
                source, sep=self.separator, encoding=self.encoding, float_precision="round_trip", **options
            )
        except ValueError as error:
            raise InputError(
                f"{self.name} is not a readable table: {error}", "Give a CSV file with a header."
            ) from error


def open_table(source: Any, name: str, encoding: str = "utf-8") -> Table:
    """`source` is a path or a frame; `name` is what to call a frame."""
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        return CsvTable(str(source), encoding)
    return FrameTable(source, name)
