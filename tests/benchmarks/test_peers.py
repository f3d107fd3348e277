"""One file in scripts/peers/ adds a solver to the benchmarks and to their pages."""

import platform
import shutil
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from sklearn.datasets import make_regression
from sklearn.svm import SVR

from kernelscale.report.figures import render_figure
from kernelscale.report.record import Recorder
from kernelscale.report.rendering.pages import Renderer
from kernelscale.report.results import decode_result, encode_result
from kernelscale.report.runner import run_experiment
from kernelscale.report.study import Study
from kernelscale.report.timing import PhaseTimer
from kernelscale.utils.blas_threads import get_thread_count
from kernelscale.utils.errors import UserError
from scripts.common.benchmark import RepeatParameters, open_benchmark
from scripts.common.benchmark_table import BenchmarkTable
from scripts.common.fits import Case
from scripts.common.solver import SingleThreadSolver, Solver, SolverUnavailable, Task
from scripts.common.worker_process import start_worker
from scripts.peers import intelex, release

EXTRA_PEERS_SOURCE = """
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, NuSVC

from scripts.common.solver import Solver, Task

class SubclassedSVC(SVC):
    pass

def build_neighbors(**settings):
    return KNeighborsClassifier()

SOLVERS = [
    Solver("subclass", "Extra subclass", {Task.SVC: SubclassedSVC}),
    Solver("nu", "Extra nu", {Task.SVC: lambda C, **settings: NuSVC(**settings)}),
    Solver("neighbors", "Extra neighbors", {Task.SVC: build_neighbors, Task.LINEARIZED_SVC: build_neighbors}),
]
"""
PID_WORKER_SOURCE = """
import os, pickle, sys
while pickle.load(sys.stdin.buffer) != "exit":
    pickle.dump(os.getpid(), sys.stdout.buffer)
    sys.stdout.flush()
sys.exit(3)
"""
DISCOVERY_SCRIPT = """
from scripts.common.benchmark import RepeatParameters as Parameters
from scripts.common.solver import Task, discover_peers

def run(p, record):
    record.exact("peers", [peer.name for peer in discover_peers(Task.SVC)])
"""
requires_x86_linux = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="scikit-learn-intelex has no build"
)


@pytest.fixture
def render_page(study, presentation):
    """Render a page and its first figure, with one result replaced."""

    def render_with_results(page_name, language, result):
        results, template_directory = study.read_results(), study.root / "templates"
        results[result.experiment] = result
        (page,) = Renderer(template_directory, template_directory, language, results, presentation).render(
            [page_name]
        )
        return page.markdown, render_figure(presentation.figures[page.figures[0]], results, language)[
            "svg"
        ].decode()

    return render_with_results


@pytest.mark.parametrize("language", ["en", "fr"])
def test_exact_page_lists_added_peers(peers_directory, run_benchmark, render_page, language):
    (peers_directory / "extra.py").write_text(EXTRA_PEERS_SOURCE)
    result = run_benchmark("bench_exact_peers")
    assert result["skin/subclass/dual"] == result["skin/libsvm/dual"]
    assert result["skin/neighbors/accuracy"] > 0.9
    assert "skin/neighbors/dual" not in result and "skin/nu/dual" not in result

    markdown, svg = render_page("fast-exact", language, result)
    for label in ("Extra subclass", "Extra nu", "Extra neighbors"):
        assert markdown.count(f"\n| {label} |") == len(result["cases"]) and label in svg


def test_added_peer_runs_only_for_declared_tasks(peers_directory, run_benchmark, render_page):
    (peers_directory / "extra.py").write_text(EXTRA_PEERS_SOURCE)
    markdown, svg = render_page("fast-linearized", "en", run_benchmark("bench_linearized_peers"))
    assert "| Extra neighbors |" in markdown and "Extra neighbors" in svg
    assert "Extra subclass" not in markdown


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "extra.py must define SOLVERS"),
        (EXTRA_PEERS_SOURCE.replace('"subclass"', '"libsvm"'), "must be unique"),
        (
            EXTRA_PEERS_SOURCE.replace("SubclassedSVC})", "SubclassedSVC}, is_baseline=True)"),
            "needs one solver with",
        ),
    ],
    ids=["no solvers", "duplicate name", "second baseline"],
)
def test_invalid_peer_file_is_reported(peers_directory, run_benchmark, source, message):
    (peers_directory / "extra.py").write_text(source)
    with pytest.raises(UserError, match=message):
        run_benchmark("bench_exact_wide")


@pytest.mark.slow
def test_editing_peer_file_invalidates_benchmark(study, tmp_path):
    for directory in ("scripts/common", "scripts/peers"):
        shutil.copytree(study.root / directory, tmp_path / directory)
    (tmp_path / "scripts/bench_example").mkdir()
    (tmp_path / "scripts/bench_example/run.py").write_text(DISCOVERY_SCRIPT)
    peer_file, study_copy = tmp_path / "scripts/peers/extra.py", Study(tmp_path)
    peer_file.write_text(EXTRA_PEERS_SOURCE)
    result = decode_result(encode_result(run_experiment(study_copy, "bench_example")), "example")
    assert "neighbors" in result["peers"] and study_copy.get_stale_reason("bench_example", result) is None
    peer_file.write_text(EXTRA_PEERS_SOURCE.replace("KNeighborsClassifier()", "KNeighborsClassifier(3)"))
    assert study_copy.get_stale_reason("bench_example", result) == "its code changed"


def test_harness_runs_regression_task(peers_directory):
    def record_prediction_difference(record, prefix, case, fit_output, baseline_output):
        record.exact(
            f"{prefix}/difference", np.abs(fit_output.predictions - baseline_output.predictions).max()
        )

    X, y = make_regression(50, 3, random_state=0)
    record, subject = Recorder(), Solver("subject", "Subject", {Task.SVR: SVR})
    with open_benchmark(
        record, Task.SVR, subject, RepeatParameters(2, 2), record_prediction_difference
    ) as benchmark:
        benchmark.run_case("generated", Case(X, y, X, y), {"C": 10}, peer_settings={"C": 1})
    assert record.metrics["solvers/names"].values == ["subject", "libsvm"]
    assert record.metrics["generated/subject/difference"].values > 1


def test_page_lists_unavailable_peers(run_benchmark, render_page, monkeypatch):
    monkeypatch.setattr(intelex.platform, "system", lambda: "Darwin")
    monkeypatch.setattr(release, "extract_release", partial(release.extract_release, "0" * 40))
    result = run_benchmark("bench_exact_peers")
    assert result.skipped == ["intelex_float32", "intelex_float64", "release"]
    markdown = render_page("fast-exact", "en", result)[0]
    assert "leave out:** intelex, float32; intelex, float64; kernelscale 5cc3da3." in markdown


def test_peer_is_skipped_for_cases_above_its_size_limit(peers_directory, run_benchmark):
    source = (peers_directory / "libsvm.py").read_text()
    (peers_directory / "extra.py").write_text(
        source.replace('"libsvm"', '"limited"')
        .replace("is_baseline=True", "is_baseline=False")
        .replace("2e7", "5000")
    )
    result = run_benchmark("bench_exact_wide")
    assert "120x40/limited/fit" in result and "90x80/limited/fit" not in result


def test_single_thread_reference_limits_threads():
    class ThreadCounter:
        def fit(self, X, y):
            self.thread_count = get_thread_count()

    solver = SingleThreadSolver("counter", "Counter", {Task.SVC: ThreadCounter})
    workload = solver.make_workload(Task.SVC, {}, Case(np.eye(2), None), 1, ExitStack())
    initial_count = get_thread_count()
    assert workload(PhaseTimer()).model.thread_count == 1 and get_thread_count() == initial_count


@pytest.mark.slow
def test_release_worker_imports_archived_package():
    try:
        directory = release.extract_release()
    except SolverUnavailable as error:
        pytest.skip(str(error))
    X, y = np.eye(4), np.array([0, 0, 1, 1])
    with ExitStack() as exit_stack:
        workload = release.SOLVERS[0].make_workload(
            Task.SVC, {"kernel": "precomputed"}, Case(X, y, X), 1, exit_stack
        )
        model, predictions = workload(PhaseTimer())
    assert Path(model.package_path).is_relative_to(directory) and predictions.tolist() == y.tolist()


def test_worker_is_suspended_between_requests_and_failure_is_reported(tmp_path):
    script = tmp_path / "worker.py"
    script.write_text(PID_WORKER_SOURCE)
    with start_worker(Path(sys.executable), script) as send_request:
        worker, deadline = psutil.Process(send_request("pid")), time.monotonic() + 10
        while worker.status() != psutil.STATUS_STOPPED:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert send_request("pid") == worker.pid
        with pytest.raises(UserError, match="exited with status 3"):
            send_request("exit")


@pytest.mark.slow
@requires_x86_linux
def test_intelex_worker_matches_libsvm_solution(run_benchmark, monkeypatch):
    monkeypatch.setattr(release, "SOLVERS", [])
    initial_children = set(psutil.Process().children())
    table = BenchmarkTable(run_benchmark("bench_exact_peers"))
    assert table.peers == ["libsvm", "intelex_float32", "intelex_float64"]
    for peer in table.peers[1:]:
        assert table.collect_values(peer, "dual") == pytest.approx(
            table.collect_values("libsvm", "dual"), rel=1e-3
        )
        assert table.collect_values(peer, "agreement").min() > 0.99
    assert set(psutil.Process().children()) <= initial_children


@pytest.mark.slow
@requires_x86_linux
def test_intelex_fallback_to_scikit_learn_is_an_error(capfd):
    case = Case(np.eye(4), np.array([0, 0, 1, 1]))
    with ExitStack() as exit_stack, pytest.raises(UserError, match="exited with status 1"):
        intelex.SOLVERS[0].make_workload(Task.SVC, {"kernel": "precomputed"}, case, 1, exit_stack)(
            PhaseTimer()
        )
    assert "did not run oneDAL" in capfd.readouterr().err
