"""Claim F13, and a model of a cluster."""

import math
from typing import Any

from kernelscale.report.claims import Finding, check_conditions, claim
from kernelscale.report.presentation import derived
from kernelscale.report.results import Results

SOURCES = ("memory", "memmap", "dask")
MAX_RELATIVE_RANGE = 1e-5
# The model's assumptions.
BYTES_PER_SECOND = 125e6
MACHINE_COUNTS = (1, 4, 16, 64)
ROW_SCALE_FACTOR = 100


@claim("F13")
def check_source_agreement(results: Results) -> Finding:
    """The three objectives are within 1e-5 of each other."""
    objectives = [results["bench_scale_sources"][f"{source}/objective"] for source in SOURCES]
    relative_range = max(objectives) / min(objectives) - 1
    return Finding(
        check_conditions(relative_range <= MAX_RELATIVE_RANGE),
        relative_range=relative_range,
        tolerance=MAX_RELATIVE_RANGE,
    )


@derived
def build_cluster_model(results: Results) -> dict[str, Any]:
    """T = serial + parallel / p + rounds · latency + log₂(2p) · bytes / bandwidth, on p such machines."""
    result = results["bench_scale_sources"]
    overhead_seconds = result.estimate("dask/seconds").value - result.estimate("memory/seconds").value
    latency = max(overhead_seconds, 0) / result["trace/round_count"]
    round_count, byte_count = float(result["trace/round_count"]), float(result["trace/byte_count"])
    seconds = result.estimate("memory/seconds").value
    parallel_seconds = seconds * result["trace/parallel"] / result["trace/fit"]
    serial_seconds = seconds - parallel_seconds

    def predict_seconds(machine_count: int, row_factor: float) -> float:
        transfer_seconds = math.log2(2 * machine_count) * byte_count / BYTES_PER_SECOND
        return (
            serial_seconds
            + row_factor * parallel_seconds / machine_count
            + round_count * latency
            + transfer_seconds
        )

    return {
        "latency": latency,
        "serial_seconds": serial_seconds,
        "parallel_seconds": parallel_seconds,
        "bandwidth": BYTES_PER_SECOND,
        "scaled_row_count": ROW_SCALE_FACTOR * result.parameters["row_count"],
        "forecasts": [
            (
                machine_count,
                predict_seconds(machine_count, 1),
                predict_seconds(machine_count, ROW_SCALE_FACTOR),
            )
            for machine_count in MACHINE_COUNTS
        ],
    }
