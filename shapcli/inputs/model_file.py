"""Loads a model: a pickle or joblib file, or a function in a Python file."""

import importlib.util
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from shapcli.core.errors import InputError, suggest
from shapcli.inputs.files import display_name, open_input, sha256


@dataclass(frozen=True)
class ModelFile:
    model: Any
    name: str = "The model"
    sha256: str | None = None
    #: What a pickled dict carries beside its model.
    data: Any = None
    target: str | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, loaded: Any, name: str = "The model", digest: str | None = None) -> "ModelFile":
        if not isinstance(loaded, dict):
            return cls(loaded, name, digest)
        if "model" not in loaded:
            raise InputError(f"{name} is a dict with no 'model' key.", "Save the model under the key 'model'.")
        return cls(loaded["model"], name, digest, loaded.get("data"), loaded.get("target"))


def load_model(spec: str, imports: Sequence[str] = (), trusted: Sequence[str] = ()) -> ModelFile:
    path, _, function = spec.rpartition(":")
    if path.endswith(".py"):
        return _load_function(path, function)
    if spec.endswith(".py"):
        raise InputError(f"{spec} is Python code, not a saved model.", f"Name the function in it: {spec}:predict")
    import joblib

    with open_input(spec) as file:
        digest = sha256(file)
        try:
            loaded = joblib.load(file)
        except Exception as error:
            raise InputError(
                f"Cannot load a model from {display_name(spec)}: {type(error).__name__}: {error}",
                "MODEL comes first, and is a pickle or joblib file, or file.py:function.",
            ) from error
    return ModelFile.of(loaded, display_name(spec), digest)


def _load_function(path: str, name: str) -> ModelFile:
    with open_input(path) as file:
        digest = sha256(file)
    module = _run_module(path)
    if not hasattr(module, name):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"{path} defines no {name!r}.", suggest(name, public))
    return ModelFile.of(getattr(module, name), f"{path}:{name}", digest)


def _run_module(path: str) -> ModuleType:
    import cloudpickle

    spec = importlib.util.spec_from_file_location(f"shapcli_user_{Path(path).stem}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(Path(path).resolve().parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"{path} failed to run: {type(error).__name__}: {error}", "Run it to see why.") from error
    # Workers cannot import it by name.
    cloudpickle.register_pickle_by_value(module)
    return module
