"""Counting events, and working out metrics from the counts."""

import functools
import select
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from ._native import (
    NULL,
    UNKNOWN,
    CData,
    Error,
    Handle,
    Names,
    Note,
    Options,
    allowed,
    c_text,
    call,
    check,
    copy_view,
    core,
    each,
    ffi,
    joined,
    members,
    notes_of,
    text_of,
    warn,
)
from .target import AnyTarget, Command, Measurement, target_options

_STATES = members("ptap_count_state", "PTAP_COUNT_")
_FLAGS = members("ptap_count_flag", "PTAP_COUNT_")


def _state_name(view: CData) -> str:
    return text_of(core.ptap_count_state_name(view.state))


def _flag_names(flags: int) -> frozenset[str]:
    return frozenset(name for name, bit in _FLAGS.items() if flags & bit)


@dataclass(frozen=True, slots=True)
class Value:
    """A figure worked out from counts. It is as exact as the worst of them, or NaN if unknown."""

    value: float
    state: str
    flags: frozenset[str] = frozenset()
    unit: str = ""

    def __float__(self) -> float:
        return self.value

    @classmethod
    def _of(cls, view: CData, unit: str = "") -> Self:
        return cls(view.value, _state_name(view), _flag_names(view.flags), unit)


@dataclass(frozen=True, slots=True)
class Count:
    """What one event counted. Counts can be added, subtracted and divided.

    `state` is "exact", "estimated", "never_ran" or "unsupported". In the last two, `value` and
    `scaled` are None. `scaled` is the estimate for the whole time, and times are nanoseconds.
    """

    value: int | None
    scaled: int | None
    time_enabled: int
    time_running: int
    state: str
    flags: frozenset[str] = frozenset()

    def __add__(self, other: Self) -> Self:
        return self._of(core.ptap_count_add(self._struct(), other._struct()))

    def __sub__(self, earlier: Self) -> Self:
        return self._of(core.ptap_count_subtract(self._struct(), earlier._struct()))

    def __truediv__(self, divisor: "Count | int") -> Value:
        if isinstance(divisor, int):
            divisor = Count(divisor, divisor, 0, 0, "exact")
        return Value._of(core.ptap_count_divide(self._struct(), divisor._struct()))

    @classmethod
    def _of(cls, view: CData) -> Self:
        return copy_view(cls, view, state=_state_name(view), flags=_flag_names(view.reserved))

    def _struct(self) -> dict[str, int]:
        return {
            "value": UNKNOWN if self.value is None else self.value,
            "scaled": UNKNOWN if self.scaled is None else self.scaled,
            "time_enabled": self.time_enabled,
            "time_running": self.time_running,
            "state": _STATES[self.state],
            "reserved": sum(_FLAGS[name] for name in self.flags),
        }


class Counts(Mapping[str, Count]):
    """The counts of one moment, by name. A name is found with or without its `:u`."""

    def __init__(
        self,
        names: list[str],
        views: CData,
        find: Callable[[str], int],
        metrics: dict[str, Value],
    ) -> None:
        self._names = names
        self._counts = [Count._of(views[index]) for index in range(len(names))]
        self._find = find
        self.metrics = metrics

    def __getitem__(self, name: str) -> Count:
        try:
            return self._counts[
                self._names.index(name) if name in self._names else self._find(name)
            ]
        except Error as error:
            raise KeyError(str(error)) from None

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self._names))

    def __len__(self) -> int:
        return len(set(self._names))

    def __repr__(self) -> str:
        return f"Counts({dict(self)!r}, metrics={self.metrics!r})"


def metric_values(metrics: CData, values: CData) -> dict[str, Value]:
    return {
        text_of(metric.name): Value._of(values[index], text_of(metric.unit))
        for index, metric in enumerate(each(core.ptap_metrics_at, metrics))
    }


def _find_count(handle: Handle, name: str) -> int:
    with handle as event_list:
        return call(core.ptap_events_find, event_list, c_text(name))


class Counters(Measurement):
    """Counts `events`, and those that `metrics` need, on the calling thread or on `target`.

    It counts within each `with` block, and `counters[name]` reads the total so far.
    """

    def __init__(
        self,
        events: Names | None = None,
        *,
        metrics: Names | None = None,
        target: AnyTarget = None,
        allow: Names = "user_only",
    ) -> None:
        self._target = target
        self._metrics = None
        self._events = Handle(core, "events", c_text(joined(events)))
        with self._events as event_list:
            if metrics:
                self._metrics = Handle(core, "metrics", c_text(joined(metrics)), event_list)
            options = Options(
                "ptap_counters_options",
                allow=allowed(allow),
                target=target_options(target),
                events=event_list,
            )
            self._handle = Handle(core, "counters", NULL, options.pointer)
        with self._handle as counters:
            self.names = [text_of(name) for name in each(core.ptap_counters_name, counters)]
            warn(notes_of(core.ptap_counters_brief_note, counters))
        self._notes_told = len(self.notes)
        self._elapsed = 0
        self._since: int | None = None

    def start(self) -> None:
        """Starts counting, or goes on from where it stopped."""
        with self._handle as counters:
            self._since = self._since or time.monotonic_ns()
            if not self._start_command():
                check(core.ptap_counters_start(counters), "start counting")

    def stop(self) -> None:
        with self._handle as counters:
            check(core.ptap_counters_stop(counters), "stop counting")
            self._elapsed, self._since = self.elapsed, None
            call(core.ptap_counters_drain, counters)
            notes = self.notes[self._notes_told :]
            self._notes_told += len(notes)
            warn(notes)

    def reset(self) -> None:
        self.lap()

    def read(self) -> Counts:
        """Returns all the totals and metrics, as of one moment."""
        return self._read(core.ptap_counters_read)

    def lap(self) -> Counts:
        """Reads and resets in one step, so that no event falls between two intervals."""
        with self._handle:
            counts = self._read(core.ptap_counters_lap)
            self._elapsed, self._since = 0, self._since and time.monotonic_ns()
            return counts

    @property
    def elapsed(self) -> int:
        """The nanoseconds for which it has been started."""
        return self._elapsed + (time.monotonic_ns() - self._since if self._since else 0)

    @property
    def metrics(self) -> dict[str, Value]:
        return self.read().metrics

    @property
    def notes(self) -> list[Note]:
        with self._handle as counters:
            return notes_of(core.ptap_counters_note, counters)

    def close(self) -> None:
        """Releases the descriptors now, and not when the last reference goes."""
        self._handle.close()

    def __getitem__(self, name: str) -> Count:
        return self.read()[name]

    def __contains__(self, name: str) -> bool:
        return name in self.read()

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __repr__(self) -> str:
        return f"<Counters of {', '.join(self.names)}>"

    def _wait_for(self, command: Command) -> None:
        """The counters watch what the command runs, and would overflow if that is very much."""
        waiter = select.poll()
        with self._handle as counters:
            fd = core.ptap_counters_fd(counters)
        if fd >= 0 and command.returncode is None:
            waiter.register(fd, select.POLLIN)
            waiter.register(command, select.POLLIN)
            while all(ready == fd for ready, _ in waiter.poll()):
                with self._handle as counters:
                    call(core.ptap_counters_drain, counters)
        command.wait()

    def _read(self, function: Callable[..., int]) -> Counts:
        counts = ffi.new("struct ptap_count[]", len(self.names))
        with self._handle as counters:
            call(function, counters, counts, len(counts))
        find = functools.partial(_find_count, self._events)
        return Counts(self.names, counts, find, self._evaluate(counts))

    def _evaluate(self, counts: CData) -> dict[str, Value]:
        if self._metrics is None:
            return {}
        with self._metrics as metrics:
            values = ffi.new("struct ptap_value[]", core.ptap_metrics_count(metrics))
            stored = core.ptap_metrics_evaluate(
                metrics, counts, len(counts), self.elapsed, values, len(values)
            )
            check(stored, "work out the metrics")
            return metric_values(metrics, values)
