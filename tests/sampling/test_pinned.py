"""Users' jobs rely on these bytes. If a change fails here, it needs a new sampler version beside this one."""

import json
import os
import subprocess
import sys
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_dispatch__

from patternwell.specs.sampling import SAMPLER_VERSION
from tests.sampling.pinned_streams import replay

PINNED = json.loads(Path(__file__).with_name(f"pinned_version_{SAMPLER_VERSION}.json").read_text())


def test_streams_give_the_pinned_patterns():
    assert replay() == PINNED


def test_they_do_so_with_the_cpus_features_turned_off():
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX,-AVX2,-AVX512F,-FMA,-FMA4,-SSE4_1,-SSE4_2",
    }
    command = [sys.executable, "-m", "tests.sampling.pinned_streams"]
    assert json.loads(subprocess.check_output(command, env=os.environ | plain, cwd=Path(__file__).parents[2])) == PINNED
