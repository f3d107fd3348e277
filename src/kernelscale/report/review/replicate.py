"""`make replicate`: record the timing experiments under results/replications/MACHINE/."""

import re

from kernelscale.report.output import Output
from kernelscale.report.progress import log_progress
from kernelscale.report.provenance import get_cpu_name, get_runtime
from kernelscale.report.replications import has_timings
from kernelscale.report.runner import RunSummary, update_results
from kernelscale.report.study import MACHINE_NAME_PATTERN, REPLICATIONS_DIRECTORY, FingerprintLookup, Study
from kernelscale.utils.errors import UserError


def record_replication(
    study: Study, experiments: list[str], machine: str | None, get_fingerprint: FingerprintLookup, force: bool
) -> RunSummary:
    """Record those of `experiments` that are stale for `machine`. Default: all timing experiments."""
    results, cpu, runtime = study.read_results(), get_cpu_name(), get_runtime()
    if machine is None:
        machine = "-".join(re.findall(r"[a-z0-9]+", f"{cpu} {runtime['blas']} x{runtime['threads']}".lower()))
    if not MACHINE_NAME_PATTERN.fullmatch(machine):
        raise UserError(f"MACHINE must be letters and digits, joined by '-', '_' or '.'; got {machine!r}.")
    directory = f"{REPLICATIONS_DIRECTORY}/{machine}"
    recorded_hardware = {
        (result.provenance.cpu, result.provenance.blas)
        for result in results.replications.get(machine, {}).values()
    }
    if recorded_hardware and (cpu, runtime["blas"]) not in recorded_hardware:
        raise UserError(
            f"{directory} was recorded on {', '.join(min(recorded_hardware))}, and this machine is "
            f"{cpu}, {runtime['blas']}. Choose another MACHINE."
        )
    timing_experiments = [name for name, result in results.items() if has_timings(result)]
    if unknown_names := [name for name in experiments if name not in timing_experiments]:
        raise UserError(
            f"Not a timing experiment: {', '.join(unknown_names)}. "
            f"Choose from: {', '.join(timing_experiments)}."
        )
    log_progress(f"Recording in {directory}/. Keep the machine idle.")
    return update_results(
        study, experiments or timing_experiments, Output(study.root), get_fingerprint, force, directory
    )
