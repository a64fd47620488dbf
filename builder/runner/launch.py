"""What the launcher (Accelerate, torchrun or Slurm) gave this process.

Ranks share work through the folder alone, so they form no process group: there is no barrier to time out, and
extraction need not import torch to learn its place.
"""

import math
import os
from contextlib import suppress
from pathlib import Path


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def cores() -> int:
    """This rank's share of the cores that the job may use."""
    given = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if slurm := os.environ.get("SLURM_CPUS_PER_TASK"):
        given = min(given, int(slurm))
    given = min([given, *_quotas(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"))])
    ranks = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(1, given // ranks + (local_rank() < given % ranks))


def _quotas(root: Path, membership: Path) -> list[int]:
    """CPU limits of the container or cgroup that we run in, and of those above it."""
    found = []
    with suppress(OSError, ValueError):  # cgroup v1
        quota, period = (int((root / "cpu" / f"cpu.cfs_{name}_us").read_text()) for name in ("quota", "period"))
        if quota > 0:
            found.append(math.ceil(quota / period))
    with suppress(OSError):
        own = Path(membership.read_text().strip().rpartition("::")[2].lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no limit reads "max"
                quota, period = map(int, (root / group / "cpu.max").read_text().split())
                found.append(math.ceil(quota / period))
    return found
