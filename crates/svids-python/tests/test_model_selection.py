"""The warm-started grid search, against scikit-learn's search over separate fits."""

import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_matrix
from sklearn import model_selection, svm
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import svids
from svids.model_selection import GridSearchCV

GRID = {"C": [30, 0.1, 1, 4], "gamma": np.array([0.02, 0.3])}


def data(classes=2, rows=300):
    weights = np.arange(1, classes + 1) / np.arange(1, classes + 1).sum()
    return make_classification(rows, 8, n_informative=5, n_classes=classes, weights=list(weights), random_state=1)


def exact(**params):
    return svids.SVC(tol=1e-7, **params)


def fourth(_):
    return 3


@pytest.fixture
def separate_fits(monkeypatch):
    """A list that grows with each call of `SVC.fit`, which a path does not make."""
    calls, fit = [], svids.SVC.fit
    monkeypatch.setattr(
        svids.SVC, "fit", lambda self, X, y, sample_weight=None: calls.append(1) or fit(self, X, y, sample_weight)
    )
    return calls


def assert_same_results(ours, theirs):
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    assert {name for name in vars(ours) if name[-1] == "_"} == {name for name in vars(theirs) if name[-1] == "_"}
    for key, expected in theirs.cv_results_.items():
        found = ours.cv_results_[key]
        assert type(found) is type(expected) and getattr(found, "dtype", None) == getattr(expected, "dtype", None), key
        if key.startswith("param"):
            assert repr(found) == repr(expected)
        elif key.endswith("time"):
            assert found.shape == expected.shape and (found >= 0).all()
        else:
            assert_allclose(found, expected, atol=1e-9, err_msg=key)
    assert ours.best_index_ == theirs.best_index_


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("estimator", "grid", "options"),
    [
        (exact(), GRID, {}),
        (exact(), GRID, {"n_jobs": -1, "scoring": "accuracy"}),
        (exact(), GRID, {"n_jobs": 3, "scoring": "f1_macro", "cv": KFold(4, shuffle=True, random_state=0)}),
        (exact(class_weight="balanced"), {"C": [1, 10], "gamma": ["scale", "auto", 0.5]}, {"refit": fourth}),
        (exact(), [{"kernel": ["linear", "poly"], "C": [0.1, 1.0]}, {"class_weight": [None, {0: 3}]}], {}),
        (exact(gamma=1), {"C": [1e-3, 1e-3, 1, np.inf]}, {"refit": False}),
        (
            make_pipeline(StandardScaler(), exact()),
            {"standardscaler": [MinMaxScaler(), "passthrough"], "svc__C": [1, 9]},
            {"n_jobs": 2},
        ),
        (make_pipeline(exact()), {"svc__C": [1, 9]}, {}),
        (make_pipeline(MinMaxScaler(copy=False), exact()), {"svc__C": [1, 3, 9]}, {"refit": False}),
        (exact(class_weight="balanced"), {"C": np.logspace(-6, 0, 7)}, {}),
    ],
)
def test_a_path_gives_the_results_of_separate_fits(estimator, grid, options, classes, separate_fits):
    X, y = data(classes)
    ours = GridSearchCV(estimator, grid, **options).fit(X, y)
    assert len(separate_fits) == bool(ours.refit)
    theirs = model_selection.GridSearchCV(estimator, grid, **options).fit(X, y)
    assert_same_results(ours, theirs)
    if ours.refit:
        assert_array_equal(pickle.loads(pickle.dumps(ours)).decision_function(X), theirs.decision_function(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_each_step_has_the_decision_values_of_libsvm(classes, separate_fits):
    X, y = data(classes, rows=1500)

    def mean_square(model, X, _):
        return np.mean(model.decision_function(X) ** 2)

    options = {"scoring": mean_square, "cv": 2, "refit": False}
    ours = GridSearchCV(exact(decision_function_shape="ovo"), GRID, **options).fit(X, y)
    theirs = model_selection.GridSearchCV(svm.SVC(tol=1e-7, decision_function_shape="ovo"), GRID, **options).fit(X, y)
    assert not separate_fits
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], rtol=1e-3)


@pytest.mark.parametrize("form", ["frame", "sparse", "lists", "text"])
def test_any_form_of_the_data_takes_the_path(form, separate_fits, tmp_path):
    X, y = data()
    estimator, grid = exact(), GRID
    if form == "frame":
        X = pd.DataFrame(X, columns=list("abcdefgh"), index=np.arange(300)[::-1])
        y = pd.Series(np.array(["normal", "attack"])[y], index=X.index)
    elif form == "sparse":
        X = coo_matrix(X * (X > 0))
    elif form == "lists":
        X, y = X.tolist(), y.tolist()
    else:
        X = [" ".join(f"word{column}" for column in np.flatnonzero(row > 0)) for row in X]
        estimator, grid = make_pipeline(TfidfVectorizer(), exact(), memory=str(tmp_path)), {"svc__C": [1, 5]}
    groups = np.arange(300) % 7
    ours = GridSearchCV(estimator, grid, cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert len(separate_fits) == 1
    assert_same_results(ours, model_selection.GridSearchCV(estimator, grid, cv=GroupKFold(3)).fit(X, y, groups=groups))


@pytest.mark.parametrize(
    ("estimator", "options", "params"),
    [
        (svids.SVR(), {}, {}),
        (svids.SVC(kernel="sigmoid"), {}, {}),
        (svids.SVC(kernel="poly", coef0=-1), {}, {}),
        (svids.SVC(probability=True, random_state=0), {"scoring": "neg_log_loss"}, {}),
        (svids.SVC(), {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc"}, {}),
        (svids.SVC(), {"scoring": lambda model, X, y: {"a": model.score(X, y)}, "refit": "a"}, {}),
        (svids.SVC(), {"return_train_score": True}, {}),
        (svids.SVC(), {}, {"sample_weight": np.arange(300) % 3}),
    ],
)
def test_other_searches_are_scikit_learns(estimator, options, params):
    searches = (search(estimator, GRID, cv=2, **options) for search in (GridSearchCV, model_selection.GridSearchCV))
    assert_same_results(*(search.fit(*data(), **params) for search in searches))


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_failed_fit_follows_error_score():
    X, y = data()
    with pytest.warns(FitFailedWarning):
        search = GridSearchCV(svids.SVC(), {"C": [-1, 1]}, cv=KFold(3).split(X)).fit(X, y)
    assert np.isnan(search.cv_results_["mean_test_score"][0]) and search.best_params_ == {"C": 1}
    with pytest.raises(ValueError, match="C"):
        GridSearchCV(svids.SVC(), {"C": [-1, 1]}, error_score="raise").fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_a_repeated_search_has_the_same_random_splits():
    def run(search):
        cv = KFold(3, shuffle=True, random_state=np.random.RandomState(0))
        fitted = search(exact(), {"C": [0, 1, 2]}, cv=cv).fit(*data())
        assert fitted.cv is cv
        return fitted

    assert_same_results(run(GridSearchCV), run(model_selection.GridSearchCV))


def test_masks_select_from_lists():
    (X, y), mask = data(), np.arange(300) < 200
    cv = [(mask.tolist(), (~mask).tolist())]
    searches = (search(exact(), GRID, cv=cv) for search in (GridSearchCV, model_selection.GridSearchCV))
    assert_same_results(*(search.fit(X.tolist(), y.tolist()) for search in searches))


@pytest.mark.parametrize("options", [{"refit": None}, {"refit": lambda _: -1}, {"error_score": "x"}])
def test_bad_options_are_refused(options):
    with pytest.raises((ValueError, IndexError), match=r"refit|best_index_|error_score"):
        GridSearchCV(svids.SVC(), GRID, cv=2, **options).fit(*data())


def test_it_nests_in_a_cross_validation():
    searches = (search(exact(), GRID, cv=2) for search in (GridSearchCV, model_selection.GridSearchCV))
    assert_array_equal(*(cross_val_score(search, *data(), cv=2) for search in searches))


ENDLESS = """
import numpy as np, signal, svids.model_selection, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
rows, targets = rng.normal(size=(600_000, 20)).astype("f4"), rng.integers(2, size=600_000)
search = svids.model_selection.GridSearchCV(svids.SVC(gamma=0.1), {"C": [1, 2]}, n_jobs=int(sys.argv[1]))
threading.Timer(1.5, lambda: print("fitting", flush=True)).start()
try:
    search.fit(rows, targets)
except KeyboardInterrupt:
    print("stopped", svids.SVC().fit([[0], [1]], [0, 1]).predict([[1]]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("jobs", [1, 4])
def test_ctrl_c_stops_every_thread(jobs):
    with subprocess.Popen([sys.executable, "-c", ENDLESS, str(jobs)], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "stopped [1]\n"
        finally:
            child.kill()


def test_a_splitter_may_require_its_groups_argument():
    class Splitter(KFold):
        def split(self, X, y, groups):
            return super().split(X)

    X, y = data()
    ours, theirs = (
        search(exact(), GRID, cv=Splitter(3)).fit(X, y) for search in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
