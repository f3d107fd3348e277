"""An edit to a fast solver must not invalidate the experiments that do not measure it."""

import subprocess
import sys

REFERENCE_EXPERIMENTS = (
    "exact_laplacian",
    "growth",
    "handwritten_smo",
    "headline",
    "kernel_error",
    "libsvm_at_scale",
    "libsvm_certificate",
    "libsvm_tolerance",
    "libsvm_tuning",
    "moons_explorer",
    "pair_selection",
    "random_split",
    "rank_truncation",
    "smo_anatomy",
    "sweep_time",
)
FAST_SOLVER_MODULES = ("kernelscale.solvers.dual", "kernelscale.solvers.primal.solve")


def test_reference_experiments_do_not_import_fast_solvers(study):
    imports = "; ".join(f"import scripts.{name}.run" for name in REFERENCE_EXPERIMENTS)
    # The second line is the positive control.
    program = f"""
import sys; {imports}; print(*sys.modules)
import scripts.headline_speedup.run; print(*sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=study.root, text=True)
    reference_imports, control_imports = (
        set(line.split()).intersection(FAST_SOLVER_MODULES) for line in output.splitlines()
    )
    assert reference_imports == set()
    assert control_imports == set(FAST_SOLVER_MODULES)
