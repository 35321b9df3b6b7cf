"""`--devices`: start one rank for each GPU of this machine, as torchrun would."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from transformer_cli.errors import UserError

_SECONDS_TO_NOTICE = 15


@contextmanager
def as_leader_of(count: int) -> Iterator[None]:
    """Make this process the leader of `count` ranks, the rest being copies of this command."""
    if count == 1 or "WORLD_SIZE" in os.environ:
        yield
        return
    import torch

    if 0 < (n_gpus := torch.cuda.device_count()) < count:
        raise UserError(f"--devices {count}: this machine has {n_gpus} GPUs")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    threads = max(1, torch.get_num_threads() // count)
    torch.set_num_threads(threads)
    os.environ.update(
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=str(port),
        WORLD_SIZE=str(count),
        OMP_NUM_THREADS=str(threads),
        RANK="0",
        LOCAL_RANK="0",
    )
    command = [sys.executable, "-m", "transformer_cli", *sys.argv[1:]]
    copies = [
        subprocess.Popen(command, env=os.environ | {"RANK": str(i), "LOCAL_RANK": str(i)})
        for i in range(1, count)
    ]
    finished = threading.Event()
    for copy in copies:
        threading.Thread(target=_watch, args=(copy, finished), daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        for copy in copies:  # they own no files, and have nothing left to do
            copy.kill()
            copy.wait()


def _watch(copy: subprocess.Popen[bytes], finished: threading.Event) -> None:
    """The leader notices a dead rank by itself, unless it is still waiting for it to join."""
    if copy.wait() and not finished.wait(_SECONDS_TO_NOTICE):
        print("error: another rank has failed", file=sys.stderr, flush=True)
        os._exit(1)
