import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from kernelscale.data_report.budget import Budget
from kernelscale.utils.deadline import DeadlineExceeded, check_deadline


def simulate_work(fake_clock, seconds):
    for _ in range(seconds):
        fake_clock.now += 1
        check_deadline()


def test_deadline_cancels_work_outside_main_thread(fake_clock):
    with ThreadPoolExecutor() as executor, pytest.raises(DeadlineExceeded):
        executor.submit(Budget(5).run_with_deadline, lambda: simulate_work(fake_clock, 100)).result()
    assert fake_clock.now == 5


def test_deadline_preserves_sigint_handler():
    assert Budget(100).run_with_deadline(lambda: signal.getsignal(signal.SIGINT)) is signal.getsignal(
        signal.SIGINT
    )


def test_timeout_caused_by_compilation_is_retried(fake_clock):
    compilation_seconds = [30]

    def simulate_fit():
        if compilation_seconds:
            fake_clock.simulate_compilation(compilation_seconds.pop())
        simulate_work(fake_clock, 2)
        return "fitted"

    assert Budget(5).run_with_deadline(simulate_fit) == "fitted"


def test_compilation_is_deducted_from_root_with_margin_up_to_limit(fake_clock):
    root_budget = Budget(50, max_compilation_seconds=40)
    stage_budget = root_budget.allocate_fraction(0.1)
    fake_clock.simulate_compilation(30)
    assert (root_budget.remaining_seconds, stage_budget.remaining_seconds) == pytest.approx((15.5, 5))
    fake_clock.simulate_compilation(30)
    assert root_budget.remaining_seconds == 10


def test_reservation_applies_to_ancestors_until_released(fake_clock):
    root_budget = Budget(1000)
    stage_budget = root_budget.allocate_fraction(0.5)
    stage_budget.reserve_seconds(100)
    assert (stage_budget.remaining_seconds, root_budget.remaining_seconds) == (400, 900)
    root_budget.release_reservations()
    assert root_budget.remaining_seconds == 1000
