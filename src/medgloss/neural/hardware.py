"""What this machine can run, found without importing torch where that is possible."""

import ctypes
import math
import os
from functools import cache
from pathlib import Path

from medgloss.errors import MedglossError

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """The cores that this process may run on, which `taskset` or a container's quota can limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, _CPU_QUOTA.read_text().split())
    except (OSError, ValueError):
        return cores
    return min(cores, math.ceil(quota / period))


def choose_device(device: str) -> str:
    """Resolve "auto", and refuse a device that is not there."""
    if device not in ("auto", "cpu", "cuda"):
        raise MedglossError(f"There is no device {device!r}. Choose auto, cpu or cuda.")
    if device != "cpu" and _set_up_cuda():
        return "cuda"
    if device == "cuda":
        raise MedglossError(
            "The device cuda was asked for, but torch finds no GPU. Install a CUDA build of torch and "
            "NVIDIA's driver, or choose the device auto."
        )
    return "cpu"


def native_float(device: str) -> str:
    """The fastest floating-point precision that the device has instructions for."""
    import torch

    if device == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


@cache
def _set_up_cuda() -> bool:
    # Importing torch costs seconds and hundreds of megabytes, so look for the driver first.
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    # cuDNN's attention compiles a plan for each new shape, and batches of text seldom repeat one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.cuda.is_available()
