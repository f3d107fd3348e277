"""The same fit from memory, from a memory-mapped file, with a small `max_memory` and on Dask."""

import tracemalloc

import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.estimators.linearized_svr import LinearizedSVR
from kernelscale.features.nystroem import Nystroem
from kernelscale.solvers.primal.dask_source import DaskSource

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).uniform(0, 3, (30_000, 2))
y = X.astype(int).sum(axis=1) % 3
MODEL = LinearizedSVC(Nystroem(gamma=4, n_components=60), random_state=0)


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def reference_model():
    return clone(MODEL).fit(X, y)


@pytest.mark.parametrize("max_memory", [1, 40, 44])
def test_optimum_is_independent_of_max_memory(reference_model, max_memory):
    model = clone(MODEL).set_params(max_memory=max_memory).fit(X, y)
    np.testing.assert_allclose(model.objective_, reference_model.objective_, rtol=1e-5)


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_screened_rows_are_readded_after_biased_subsample(loss):
    # The initial subsample is labelled by a different rule than the other rows.
    labels = np.where(np.arange(len(X)) % 14 < 2, X[:, 0] > 1.5, X[:, 1] > 1.5)
    cached_model, screened_model = (
        clone(MODEL).set_params(loss=loss, max_memory=memory_megabytes).fit(X, labels)
        for memory_megabytes in (1000, 1)
    )
    assert screened_model.objective_ == pytest.approx(cached_model.objective_, rel=1e-5)


def test_memory_mapped_fit_respects_max_memory(tmp_path):
    rows = np.random.default_rng(0).standard_normal((150_000, 200), np.float32)
    labels = rows[:, 0] > 0
    rows[:, 0] *= 10
    np.save(tmp_path / "rows.npy", rows)
    model = LinearizedSVC(Nystroem(n_components=200), max_memory=60, random_state=0)
    in_memory_model = clone(model).set_params(max_memory=1000).fit(rows, labels)

    mapped_rows = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert measure_peak_bytes(lambda: model.fit(mapped_rows, labels)) < 60e6 < rows.nbytes
    assert model.objective_ == pytest.approx(in_memory_model.objective_, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_regression_fit_respects_max_memory(loss):
    rows = np.random.default_rng(0).uniform(-3, 3, (1_000_000, 2))
    targets = np.sin(2 * rows).prod(axis=1)
    model = LinearizedSVR(Nystroem(n_components=30), loss=loss, tol=1e-2, max_memory=220, random_state=0)
    model.fit(rows[:1000], targets[:1000])  # excludes compilation from the measurement
    assert measure_peak_bytes(lambda: model.fit(rows, targets)) < 220e6


@pytest.mark.slow
def test_multiclass_fit_respects_max_memory():
    labels = (4 * X).astype(int) @ [1, 12] % 30
    model = LinearizedSVC(Nystroem(gamma=8, n_components=300), max_memory=70, random_state=0)
    assert measure_peak_bytes(lambda: model.fit(X, labels)) < 70e6 < len(X) * 300 * 8


def test_dask_fit_without_client_matches_local_fit():
    rows, text_labels, weights = X[:3000], np.array(["b", "c", "a"])[y[:3000]], np.arange(3000) % 3
    model = LinearizedSVC(Nystroem(n_components=20), class_weight="balanced", random_state=0)
    expected = clone(model).fit(rows, text_labels, weights)
    dask_input = da.from_array(rows, chunks=((1000, 0, 2000), 1))
    model.fit(dask_input, da.from_array(text_labels, chunks=700), weights)
    np.testing.assert_allclose(model.objective_, expected.objective_, rtol=1e-5)
    assert np.array_equal(model.predict(dask_input).compute(), model.predict(rows))


@pytest.mark.parametrize("subsample_weight", [1, 0])
def test_dask_fit_starts_from_local_subsample(subsample_weight, monkeypatch):
    fetch_subsample, row_counts = DaskSource.fetch_subsample, []

    def fetch_and_record_row_count(source, stride):
        subsample = fetch_subsample(source, stride)
        row_counts.append(subsample.n_samples)
        return subsample

    monkeypatch.setattr(DaskSource, "fetch_subsample", fetch_and_record_row_count)
    weights = np.where(np.arange(len(X)) % 7, 1, subsample_weight)
    model = clone(MODEL).fit(da.from_array(X, chunks=(11_000, 2)), y, weights)
    assert row_counts == [len(X[::7])]
    np.testing.assert_allclose(model.objective_, clone(MODEL).fit(X, y, weights).objective_, rtol=1e-5)


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (np.r_[X[:99], [[np.nan, 0]]], y[:100], "NaN"),
        (X[:100], y[:99], "one value per row"),
        (X[:100], 0 * y[:100], "one class"),
        (X[:100], X[:100, 0], "continuous"),
        (X[:100, 0], y[:100], "two dimensions"),
    ],
)
def test_fit_rejects_invalid_dask_input(rows, labels, message):
    with pytest.raises(ValueError, match=message):
        clone(MODEL).fit(da.from_array(rows, chunks=40), labels)


@pytest.mark.slow
def test_fit_recovers_from_worker_failure(reference_model, monkeypatch):
    dask_input = da.from_array(X, chunks=(7500, 2)), da.from_array(y, chunks=7500)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        baseline_model = clone(MODEL).fit(*dask_input)
        np.testing.assert_allclose(baseline_model.objective_, reference_model.objective_, rtol=1e-5)

        map_reduce, max_result_sizes, killed_addresses = DaskSource.map_reduce, [], []

        def map_reduce_and_kill_worker(source, *arguments):
            if len(max_result_sizes) == 8:
                keys_by_worker = client.has_what()
                killed_addresses.append(max(keys_by_worker, key=lambda worker: len(keys_by_worker[worker])))
                pids = {worker.worker_address: worker.pid for worker in cluster.workers.values()}
                psutil.Process(pids[killed_addresses[0]]).kill()
            sums = map_reduce(source, *arguments)
            max_result_sizes.append(max(value.size for value in sums.values()))
            return sums

        monkeypatch.setattr(DaskSource, "map_reduce", map_reduce_and_kill_worker)
        recovered_model = clone(MODEL).fit(*dask_input)
        assert killed_addresses[0] not in client.scheduler_info()["workers"]
    assert np.array_equal(recovered_model.coef_, baseline_model.coef_)
    assert max(max_result_sizes) == 61**2


@pytest.mark.parametrize("chunk_size", [200, 30_000])
def test_shard_count_and_cache_scale_with_workers(chunk_size, monkeypatch):
    map_reduce, shard_counts, cached_row_counts = DaskSource.map_reduce, set(), []

    def map_reduce_and_record_counts(source, *arguments):
        sums = map_reduce(source, *arguments)
        shard_counts.add(len(source._states))
        if "row_counts" in sums:
            cached_row_counts.append(sums["row_counts"][1])
        return sums

    monkeypatch.setattr(DaskSource, "map_reduce", map_reduce_and_record_counts)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    labels = y == 0
    # 27 MB holds the basis values of half of the rows, but not of all of them.
    model = clone(MODEL).set_params(max_memory=27, tol=1e-7)
    with LocalCluster(n_workers=2, processes=False, protocol="tcp://", **options) as cluster, Client(cluster):
        objective = model.fit(da.from_array(X, chunks=(chunk_size, 2)), labels).objective_
    assert shard_counts == {2}
    assert cached_row_counts[-1] == len(X)
    np.testing.assert_allclose(objective, model.fit(X, labels).objective_, rtol=1e-6)


def test_working_memory_respects_container_limit(monkeypatch):
    monkeypatch.setattr("kernelscale.solvers.primal.sources.get_memory_limit", lambda: 60e6)
    model = LinearizedSVC(Nystroem(gamma=4, n_components=300), tol=1e-7, random_state=0)
    assert measure_peak_bytes(lambda: model.fit(X, y == 0)) < 60e6 < len(X) * 300 * 8
