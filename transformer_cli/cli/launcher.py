"""`--devices`: one rank for each GPU of this machine, started by torchrun's own launcher."""

import logging
import os
import sys
import uuid

from transformer_cli.errors import UserError


def launch_ranks(count: int) -> int:
    """Run this very command as `count` ranks, and return the exit code that they earn."""
    import torch
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    if 0 < (n_gpus := torch.cuda.device_count()) < count:
        raise UserError(f"--devices {count}: this machine has {n_gpus} GPUs")
    os.environ["OMP_NUM_THREADS"] = str(max(1, torch.get_num_threads() // count))
    logging.disable(logging.ERROR)  # the ranks say what went wrong, and more briefly
    config = LaunchConfig(
        min_nodes=1,
        max_nodes=1,
        nproc_per_node=count,
        run_id=uuid.uuid4().hex,
        rdzv_backend="c10d",
        rdzv_endpoint="127.0.0.1:0",
        local_addr="127.0.0.1",
        max_restarts=0,
    )
    try:
        elastic_launch(config, sys.executable)("-m", "transformer_cli", *sys.argv[1:])
    except ChildFailedError as error:
        return max(1, *(failure.exitcode for failure in error.failures.values()))
    except SignalException:
        return 1
    return 0
