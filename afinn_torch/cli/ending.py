"""How a command ends. It exits 0 only if its work ran to the end."""

import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, NoReturn, TextIO

from afinn_features.errors import InputError

_TERMINATED = 128 + signal.SIGTERM


def exit_code(work: Callable[[], None], command: str) -> int:
    """Do the work, and turn what stops it into a line on stderr and an exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the terminal cannot show must not end a run
    try:
        with _sigterm_as_exit(), redirect_stdout(_OutlivesReader(sys.stdout)):
            work()
            sys.stdout.flush()
    except (InputError, OSError) as error:
        code, message = 2, f"error: {error}"
    except MemoryError:
        code, message = 2, "error: this input needs more memory than there is"
    except KeyboardInterrupt:
        code, message = 128 + signal.SIGINT, "interrupted"
    except SystemExit as stop:
        if stop.code and stop.code != _TERMINATED:
            raise
        code, message = _TERMINATED, "stopped before it had finished"  # Lightning's exit on SIGTERM has no code
    else:
        return 0
    print(f"{command}: {message}", file=sys.stderr)
    return code


@contextmanager
def _sigterm_as_exit() -> Iterator[None]:
    def stop(*_: object) -> NoReturn:
        raise SystemExit(_TERMINATED)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


class _OutlivesReader:
    """Standard output, where the work goes on when a reader such as `head` has seen enough."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with self._unless_closed():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._unless_closed():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _unless_closed(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
