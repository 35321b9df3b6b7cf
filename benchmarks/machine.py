"""What this CPU can do. `python -m benchmarks.machine` prints its matrix-multiply limits."""

import json
import re
import subprocess
import sys
import timeit
from pathlib import Path


def precisions() -> list[str]:
    """The precisions that the CPU has natively, fastest first."""
    cpuinfo = Path("/proc/cpuinfo")
    native = cpuinfo.exists() and re.search(r"\b(avx512_|amx_)?bf16\b", cpuinfo.read_text())
    return ["bfloat16", "float32"] if native else ["float32"]


def matmul_limits() -> dict[str, float]:
    """FLOP/s by precision."""
    # In another process, because a child's peak memory starts at its parent's.
    return json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.machine"]))


def _matmul_limit(precision: str) -> float:
    """The fastest 2048x512x2048 product, by torch's default library or by oneDNN."""
    import torch

    x, weight = torch.randn(2, 2048, 512, dtype=getattr(torch, precision))
    products = [lambda: x @ weight.T]
    if torch.backends.mkldnn.is_available():
        linear = torch.ops.mkldnn._linear_pointwise
        products.append(lambda: linear(x, weight, None, "none", [], ""))
    seconds = min(min(timeit.repeat(product, number=1, repeat=40)) for product in products)
    return 2 * 2048 * 512 * 2048 / seconds


if __name__ == "__main__":
    print(json.dumps({precision: _matmul_limit(precision) for precision in precisions()}))
