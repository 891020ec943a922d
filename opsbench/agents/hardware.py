"""The device and the threads that a run trains on, and the time that it takes there."""

import platform
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import process_time

import torch
from numba.core import event
from threadpoolctl import threadpool_limits

from opsbench.core.errors import OpsbenchError

# A process has one generator and one thread pool in torch, so its runs take turns.
_TURN = threading.Lock()


def working_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise OpsbenchError(f'cannot train on the device "{name}": {cause:.200}') from None
    return device


@contextmanager
def own_torch(threads: int) -> Iterator[None]:
    """Leave the caller's random state and thread count as they were."""
    with _TURN, torch.random.fork_rng(devices=[]), threadpool_limits(threads):
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)


class Compiling(event.Listener):  # type: ignore[misc]
    """The processor time that Numba spends, which depends on its cache and not on the agent."""

    def __init__(self) -> None:
        self.seconds, self._depth = 0.0, 0

    def on_start(self, _: event.Event) -> None:
        self.seconds -= 0 if self._depth else process_time()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        self.seconds += 0 if self._depth else process_time()


@contextmanager
def compiling() -> Iterator[Compiling]:
    with event.install_listener("numba:compiler_lock", Compiling()) as listener:
        yield listener


def described(device: torch.device, threads: int) -> str:
    # On Linux `platform` gives only the architecture.
    table = Path("/proc/cpuinfo")
    named = table.exists() and re.search(r"model name\s*: (.+)", table.read_text())
    processor = named[1].strip() if named else platform.processor() or platform.machine()
    card = f" and {torch.cuda.get_device_name(device)}" if device.type == "cuda" else ""
    return f"{threads} {'core' if threads == 1 else 'cores'} of {processor}{card}"
