"""The models that several suites explain."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def text_columns(frame):
    return list(frame.select_dtypes(exclude="number"))


def one_hot_pipeline(frame, final):
    numeric = make_pipeline(SimpleImputer(), StandardScaler())
    encode = (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text_columns(frame))
    return make_pipeline(make_column_transformer(encode, remainder=numeric), final)


def one_hot_network(frame, target):
    """A fitted pipeline, and its output as a function of a frame."""
    if target.nunique() == 2:
        model = one_hot_pipeline(frame, MLPClassifier(max_iter=15, random_state=0)).fit(frame, target)
        return model, lambda rows: model.predict_proba(rows)[:, 1]
    model = one_hot_pipeline(frame, MLPRegressor(max_iter=30, random_state=0)).fit(frame, target / target.std())
    return model, model.predict


def as_numbers(frame, predict):
    """For peers that take only numbers: the frame with text as codes, and `predict` on such a matrix."""
    coded = {name: pd.factorize(frame[name], use_na_sentinel=False) for name in text_columns(frame)}
    levels = {name: np.asarray(known, object) for name, (_, known) in coded.items()}

    def on_codes(matrix):
        columns = zip(frame.columns, np.asarray(matrix).T, strict=True)
        return predict(pd.DataFrame({n: levels[n][c.astype(int)] if n in levels else c for n, c in columns}))

    return frame.assign(**{name: codes for name, (codes, _) in coded.items()}).to_numpy(float), on_codes
