"""Sample the peak resident memory of a workload while it is timed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil

from kernelscale.report.timing import PhaseTimer

SAMPLING_INTERVAL_SECONDS = 0.005


def sample_peak_memory(process: psutil.Process, stop_event: Event) -> int:
    """Return the peak resident bytes of `process`, sampled until `stop_event` is set."""
    peak_bytes = process.memory_info().rss
    while not stop_event.wait(SAMPLING_INTERVAL_SECONDS):
        peak_bytes = max(peak_bytes, process.memory_info().rss)
    return peak_bytes


def track_peak_memory[ReturnValue](
    workload: Callable[[PhaseTimer], ReturnValue],
) -> Callable[[PhaseTimer], tuple[ReturnValue, int]]:
    """Wrap a workload, so that it also returns the peak increase in this process's resident bytes."""

    def run_tracked_workload(timer: PhaseTimer) -> tuple[ReturnValue, int]:
        process, stop_event = psutil.Process(), Event()
        initial_bytes = process.memory_info().rss
        with ThreadPoolExecutor(1) as executor:
            peak_future = executor.submit(sample_peak_memory, process, stop_event)
            try:
                return_value = workload(timer)
            finally:
                stop_event.set()
        return return_value, max(peak_future.result() - initial_bytes, 0)

    return run_tracked_workload
