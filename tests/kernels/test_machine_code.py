import os
import platform
import re
import subprocess
import sys

import pytest

PRINT_ASSEMBLY_PROGRAM = """
from numba import float32, intp
from kernelscale.kernels.tiles import _accumulate_dense

matrix = float32[:, ::1]
_accumulate_dense.compile((intp, matrix, matrix, intp[::1], intp, intp, matrix))
print(*_accumulate_dense.inspect_asm().values())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 assembly")
def test_dense_loop_has_no_register_spills():
    # Zen 3 has only sixteen vector registers, and LLVM unrolls aggressively for it. The code is not run.
    zen3_environment = os.environ | {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": ""}
    assembly = subprocess.check_output(
        [sys.executable, "-c", PRINT_ASSEMBLY_PROGRAM], env=zen3_environment, text=True
    )
    vector_lines = [line for line in assembly.splitlines() if "%ymm" in line]
    assert vector_lines
    assert not [line for line in vector_lines if re.search(r"\(%rsp\)", line)]
