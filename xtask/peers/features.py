"""Times fitting and applying one of scikit-learn's transforms. Usage: features.py CASE KDD_FILE_OR_FOLDER"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import pandas as pd
from harness import load, report, timed
from sklearn import preprocessing as pp
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

SYMBOLIC = [1, 2, 3]


def encoder(case: str) -> Any:
    numbers = {
        "encode-range": pp.MinMaxScaler(),
        "encode-log": make_pipeline(pp.FunctionTransformer(np.log1p), pp.StandardScaler()),
        "encode-rank": pp.QuantileTransformer(n_quantiles=257),
    }[case]
    symbols = pp.OrdinalEncoder() if case == "encode-range" else pp.OneHotEncoder(sparse_output=False, dtype=np.float32)
    return make_column_transformer((symbols, SYMBOLIC), remainder=numbers)


def main(case: str, path: str) -> None:
    if case == "encode-sparse":
        rows, _ = load(path)
        seconds, encoded = timed(lambda: pp.MaxAbsScaler(copy=False).fit_transform(rows.log1p()))
    else:
        table = pd.read_csv(path, header=None, usecols=range(41), dtype=dict.fromkeys(SYMBOLIC, "category"))
        seconds, encoded = timed(lambda: encoder(case).fit_transform(table))
    report(seconds, rows=encoded.shape[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
