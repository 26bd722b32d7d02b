"""What to measure."""

import errno
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

from ._native import (
    NULL,
    Handle,
    Options,
    StrPath,
    Texts,
    c_text,
    call,
    core,
    ffi,
    id_array,
    members,
    profiler,
)


class _File(Protocol):
    def fileno(self) -> int: ...


@dataclass(frozen=True, slots=True)
class Target:
    """Threads, processes, CPUs or a cgroup. Make one with a class method."""

    scope: str
    pids: tuple[int, ...] = ()
    on_cpus: tuple[int, ...] = ()
    folder: StrPath | None = None
    descendants: bool = False

    @classmethod
    def thread(cls, *tids: int, cpus: Iterable[int] = ()) -> Self:
        """These threads, or the calling one, and none that they start."""
        return cls("thread", tids, tuple(cpus))

    @classmethod
    def process(cls, *pids: int, cpus: Iterable[int] = ()) -> Self:
        """These processes, or the calling one, with all their threads."""
        return cls("process", pids, tuple(cpus))

    @classmethod
    def tree(cls, *pids: int, cpus: Iterable[int] = (), descendants: bool = False) -> Self:
        """The same, and every process that they start. `descendants` adds those that exist."""
        return cls("tree", pids, tuple(cpus), descendants=descendants)

    @classmethod
    def cpus(cls, *cpus: int) -> Self:
        """All that runs on these CPUs, or on any."""
        return cls("cpus", (), cpus)

    @classmethod
    def cgroup(cls, folder: StrPath, *, cpus: Iterable[int] = ()) -> Self:
        """All that runs in a cgroup."""
        return cls("cgroup", (), tuple(cpus), folder)

    def _options(self) -> Options:
        return Options(
            "ptap_target",
            scope=members("ptap_scope", "PTAP_SCOPE_")[self.scope],
            flags=core.PTAP_TARGET_DESCENDANTS * self.descendants,
            cgroup=c_text(self.folder),
            **id_array("pid", self.pids),
            **id_array("cpu", self.on_cpus),
        )


class Command:
    """A program that waits to be started, so that it is measured from its exec on.

    As a target it includes all that it starts. It is killed if it is closed or dropped before it
    has been waited for. `runtimes` asks Java, Node.js, Python and .NET to describe their code.
    """

    def __init__(
        self,
        argv: Sequence[StrPath],
        *,
        env: Mapping[str, str] | None = None,
        cwd: StrPath | None = None,
        stdin: int | _File | None = None,
        stdout: int | _File | None = None,
        stderr: int | _File | None = None,
        runtimes: bool = False,
    ) -> None:
        if isinstance(argv, str):
            raise TypeError(f"give the program and each argument as an item of a list: {argv!r}")
        redirections = [
            (file if isinstance(file, int) else file.fileno(), number)
            for number, file in enumerate([stdin, stdout, stderr])
            if file is not None
        ]
        environment: Any = None if env is None else Texts(f"{k}={v}" for k, v in env.items())
        if runtimes:
            made = ffi.new("char ***")
            base = NULL if environment is None else environment.pointer
            call(profiler().ptap_runtimes_environment, made, base)
            environment = ffi.gc(made[0], core.free)
        self.runtimes = runtimes
        options = Options(
            "ptap_command_options",
            flags=core.PTAP_COMMAND_DEFAULT_SIGPIPE,
            environment=environment,
            folder=c_text(cwd),
            redirections=ffi.new("struct ptap_redirection[]", redirections),
            redirection_count=len(redirections),
        )
        words = Texts(argv)
        self._handle = Handle(
            core, "command", words.pointer, options.pointer, opener=core.ptap_command_open_with
        )
        with self._handle as command:
            self.pid: int = core.ptap_command_pid(command)
        self.started = False
        self.returncode: int | None = None

    def start(self) -> None:
        """Lets the program run, unless it has been started."""
        with self._handle as command:
            if not self.started:
                self.started = True
                call(core.ptap_command_start, command)

    def wait(self, timeout: float | None = None) -> int:
        """Starts it if need be, and returns its exit status, or minus the signal that ended it."""
        self.start()
        status = ffi.new("int *")
        deadline = None if timeout is None else time.monotonic() + timeout
        while self.returncode is None:
            # Short waits let other threads have the handle in between.
            left = 0.1 if deadline is None else min(max(deadline - time.monotonic(), 0), 0.1)
            with self._handle as command:
                again = (errno.EAGAIN, errno.EINTR)
                if (
                    call(core.ptap_command_wait, command, status, int(left * 1e3), accept=again)
                    == 0
                ):
                    self.returncode = os.waitstatus_to_exitcode(status[0])
                elif left == 0:
                    raise TimeoutError(f"process {self.pid} is still running after {timeout} s")
        return self.returncode

    def fileno(self) -> int:
        """Returns a descriptor that is readable once the program has ended."""
        with self._handle as command:
            return call(core.ptap_command_fd, command)

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _options(self) -> Options:
        with self._handle as command:
            return Options("ptap_target", scope=core.PTAP_SCOPE_TREE, command=command)


AnyTarget: TypeAlias = Target | Command | int | None


def target_options(target: AnyTarget) -> Options | None:
    if isinstance(target, int):
        target = Target.process(target)
    if not isinstance(target, Target | Command | None):
        raise TypeError(f"a target is a process id, a Target or a Command, and not {target!r}")
    return None if target is None else target._options()


class Measurement:
    """Something that a `with` block starts and stops. Its results last beyond the block.

    If the target is a command, starting also starts that, and the end of the block waits for it.
    """

    _target: AnyTarget

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def _start_command(self) -> bool:
        """Returns whether a command was started just now, whose exec starts the events."""
        if not isinstance(self._target, Command) or self._target.started:
            return False
        self._target.start()
        return True

    def _wait_for(self, command: Command) -> None:
        command.wait()

    def __enter__(self) -> Self:
        self._starter = os.getpid()
        self.start()
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        if os.getpid() != self._starter:
            return  # A forked child shares the events, and would stop them for its parent.
        try:
            if raised is None and isinstance(self._target, Command):
                self._wait_for(self._target)
        finally:
            self.stop()
