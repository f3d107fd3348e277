import multiprocessing
import subprocess
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kernelscale.utils.blas_threads import get_thread_count
from kernelscale.utils.deadline import DeadlineExceeded, limit_time
from kernelscale.utils.parallel import map_blocks, raise_if_cancelled, split_range
from kernelscale.utils.resources import get_cpu_count


def get_blas_limits(_=None):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def get_thread_id(_):
    time.sleep(0.005)
    return threading.get_ident()


def test_results_preserve_the_order_of_nested_blocks():
    actual = map_blocks(lambda block: map_blocks(lambda i: i * i, range(10)[block]), split_range(10, 4))
    assert actual == [[0, 1, 4, 9], [16, 25, 36, 49], [64, 81]]


def test_blas_limit_is_restored_after_overlapping_calls():
    initial_limits, observed_limits = get_blas_limits(), []
    calling_threads = [
        threading.Thread(target=lambda: observed_limits.extend(map_blocks(get_blas_limits, range(4))))
        for _ in "ab"
    ]
    for thread in calling_threads:
        thread.start()
    for thread in calling_threads:
        thread.join()
    assert len(observed_limits) == 8 and all(limits <= {1} for limits in observed_limits)
    assert get_blas_limits() == initial_limits


@pytest.mark.skipif(not get_blas_limits(), reason="threadpoolctl cannot limit this BLAS")
@pytest.mark.parametrize("limit", [1, 2])
def test_thread_count_respects_threadpool_limits(limit):
    with threadpool_limits(limit):
        assert get_thread_count() == min(limit, get_cpu_count())
        assert len(set(map_blocks(get_thread_id, range(20)))) <= limit


def test_exception_cancels_other_blocks():
    initial_limits, finished_blocks = get_blas_limits(), []

    def run_block(index):
        if index == 0:
            time.sleep(0.02)
            raise KeyboardInterrupt
        for _ in range(500):
            time.sleep(0.01)
            raise_if_cancelled()
        finished_blocks.append(index)

    with pytest.raises(KeyboardInterrupt):
        map_blocks(run_block, range(4))
    assert not finished_blocks and get_blas_limits() == initial_limits


def compute_squares(count):
    return map_blocks(lambda i: i * i, range(count))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_map_blocks_runs_in_forked_child():
    compute_squares(4)
    context = multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    child = context.Process(target=lambda: queue.put(compute_squares(3)))
    child.start()
    child.join(20)
    assert child.exitcode == 0 and queue.get() == [0, 1, 4]


def test_deadline_propagates_to_worker_threads():
    def wait_for_cancellation(_):
        for _ in range(500):
            time.sleep(0.01)
            raise_if_cancelled()
        finished_blocks.append(True)

    finished_blocks = []
    with pytest.raises(DeadlineExceeded), limit_time(0.05), limit_time(60):
        map_blocks(lambda index: wait_for_cancellation(index) if index else time.sleep(0.02), range(2))
    assert not finished_blocks and compute_squares(3) == [0, 1, 4]


def test_fit_succeeds_after_main_thread_has_returned():
    program = """
import threading
import numpy as np
from kernelscale import KernelSVC

X = np.random.default_rng(0).normal(size=(5000, 2))

def fit_after_main_thread():
    threading.main_thread().join()
    print(KernelSVC().fit(X, X[:, 0] > 0).predict([[-1, 0], [1, 0]]))

threading.Thread(target=fit_after_main_thread).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[False  True]\n"
