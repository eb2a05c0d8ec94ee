"""Trains the sample models into a folder: python sample_data/train.py build"""

import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

HERE = Path(__file__).parent


def bundle(name, target, model):
    """A dict that carries the model's data, so that explaining it needs no --data."""
    data = pd.read_csv(HERE / f"{name}.csv")
    return {"model": model.fit(data.drop(columns=target), data[target]), "data": data, "target": target}


def train(folder):
    encode_people = make_column_transformer((OneHotEncoder(), ["gender", "job"]), remainder="passthrough")
    encode_loans = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["home", "purpose"]),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    network = MLPClassifier((16,), alpha=3.0, solver="lbfgs", max_iter=2000, random_state=0)
    skip_copy = make_column_transformer(("passthrough", ["area", "rooms"]))
    flats = pd.read_csv(HERE / "flats.csv")
    models = {
        "flats": bundle("flats", "price", make_pipeline(skip_copy, LinearRegression())),
        "flats_no_copy": LinearRegression().fit(flats[["area", "rooms"]], flats.price),
        "income": bundle("income", "income", make_pipeline(encode_people, DecisionTreeRegressor(random_state=0))),
        "loans": bundle("loans", "default", make_pipeline(encode_loans, network)),
        "houses": bundle("houses", "price", LinearRegression())["model"],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in models.items():
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(model))


if __name__ == "__main__":
    train(Path(sys.argv[1]))
