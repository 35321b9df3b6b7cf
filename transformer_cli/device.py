"""Which device and precision this machine gets."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from transformer_cli.errors import ConfigError, summary

CPU = torch.device("cpu")
# Earlier ones give wrong products and attention, by shapes and memory states that no trial covers.
_TORCH_FOR_MPS = "2.14"

log = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, found in present.items() if found)
    if not present[name]:
        raise ConfigError(f"training.device is {name}, but PyTorch finds no such device; use auto")
    if name == "mps" and torch.__version__ < _TORCH_FOR_MPS:
        log.warning(f"Using the CPU, since Apple's GPU needs PyTorch {_TORCH_FOR_MPS} or later.")
        return CPU
    return torch.device(name)


def working_device() -> torch.device:
    """The best device that can compute. PyTorch also offers cards that it has no kernels for."""
    device = choose_device()
    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        log.warning(f"Using the CPU, since PyTorch cannot compute on {device}: {summary(error)}")
        return CPU
    return device


def choose_dtype(
    device: torch.device, precision: str = "auto", fits_float16: bool = True
) -> torch.dtype:
    """The type that matrix products run in. Weights are kept in float32 regardless."""
    if precision != "auto":
        dtype: torch.dtype = getattr(torch, precision)
        return dtype
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16 if fits_float16 else torch.float32
    # A CPU without these instructions emulates bfloat16, ten times slower than float32.
    features = torch.cpu.get_capabilities()
    if device.type == "cpu" and (features.get("avx512_bf16") or features.get("amx_bf16")):
        return torch.bfloat16
    return torch.float32


@contextmanager
def autocast(device: torch.device, dtype: torch.dtype) -> Iterator[None]:
    """How a forward pass runs."""
    lowered = dtype != torch.float32
    with ExitStack() as stack:
        # cuDNN's attention plans afresh for each shape, and ours never repeat.
        if device.type == "cuda" and torch.backends.cuda.cudnn_sdp_enabled():
            torch.backends.cuda.enable_cudnn_sdp(False)
            stack.callback(torch.backends.cuda.enable_cudnn_sdp, True)
        with torch.autocast(device.type, dtype if lowered else None, enabled=lowered):
            yield


def seed(device: torch.device, number: int) -> None:
    """Seed the CPU and this device. `torch.manual_seed` would seed every other device too."""
    torch.default_generator.manual_seed(number)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(number)


def describe(device: torch.device, dtype: torch.dtype) -> str:
    if device.type == "cuda":
        name = f"the GPU ({torch.cuda.get_device_name(device)})"
    elif device.type == "mps":
        name = "the GPU (Apple MPS)"
    else:
        name = f"the CPU (threads: {torch.get_num_threads()})"
    return f"{name} in {str(dtype).removeprefix('torch.')}"


def training_flops(device: torch.device, dtype: torch.dtype) -> float:
    """About how many operations a second training will reach."""
    # The faster the matrix products, the more of a step goes to everything else.
    share = 0.1 if device.type != "cpu" else 0.45 if dtype == torch.float32 else 0.25
    return share * peak_flops(device, dtype)


def fused_gain(device: torch.device) -> float:
    """How many times as fast as that our own Transformer trains, with its kernels for a CPU."""
    return 1.7 if device.type == "cpu" else 1.0


def peak_flops(device: torch.device, dtype: torch.dtype) -> float:
    """Operations a second in a large matrix product."""
    size = 768 if device.type == "cpu" else 4096
    matrix = torch.ones(size, size, device=device, dtype=dtype)
    timings = []
    for _ in range(10):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        timings.append(time.perf_counter() - start)
    return 2 * size**3 / min(timings)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
