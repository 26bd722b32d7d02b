"""Named regions of a program's own code, and what they cost."""

import functools
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ParamSpec, Self, TypeVar

from ._native import (
    CData,
    Names,
    Note,
    Options,
    c_text,
    call,
    choose,
    core,
    each,
    failure,
    ffi,
    joined,
    members,
    notes_of,
    text_of,
)
from .counters import Count, Counts, Value, metric_values

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_ONE_THREAD = "a region counts all that its thread does, so keep await and yield out of it"
_SUSPENDING_KINDS = (
    inspect.iscoroutinefunction,
    inspect.isgeneratorfunction,
    inspect.isasyncgenfunction,
)


@dataclass(frozen=True, slots=True)
class Region:
    """The totals of one name within one parent, over all threads, with the regions within it."""

    path: tuple[str, ...]
    calls: int
    iterations: int
    elapsed: int
    counts: Counts

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def metrics(self) -> dict[str, Value]:
        return self.counts.metrics

    def __getitem__(self, name: str) -> Count:
        return self.counts[name]


def _close(users: set[int], regions: CData) -> None:
    """A thread still uses its regions as it ends, even after join(), so they may have to stay."""
    others = users - {threading.get_native_id()}
    if not any(os.path.exists(f"/proc/self/task/{tid}") for tid in others):
        core.ptap_regions_close(regions)


class _OpenScopes(threading.local):
    """The regions that a thread is in, from the outermost."""

    def __init__(self) -> None:
        self.scopes: list[_Scope] = []


class Regions:
    """Counts `events` and `metrics` in named regions, which nest and work from any thread.

    `regions("name")` is a context manager and a decorator. With no events and no metrics, it counts
    time, page faults, cycles and instructions.
    """

    def __init__(self, events: Names | None = None, *, metrics: Names | None = None) -> None:
        options = Options("ptap_regions_options", metrics=c_text(joined(metrics)))
        stored = ffi.new("struct ptap_regions **")
        call(core.ptap_regions_open, stored, c_text(joined(events)), options.pointer)
        self._users: set[int] = set()
        self._pointer = ffi.gc(stored[0], functools.partial(_close, self._users))
        self._collecting = threading.Lock()
        self._open = _OpenScopes()

    def __call__(self, name: str, iterations: int = 1) -> "_Scope":
        return _Scope(self, name, iterations)

    def collect(self) -> list[Region]:
        """Adds up the calls that have ended. Each region comes before those within it."""
        with self._collecting:
            call(core.ptap_regions_collect, self._pointer)
            specs = each(core.ptap_events_at, core.ptap_regions_events(self._pointer))
            names = list({spec.counter: text_of(spec.name) for spec in specs}.values())
            return [self._copy(view, names) for view in each(core.ptap_regions_at, self._pointer)]

    def report(self, form: str = "table") -> str:
        """Returns a "table" for people, or "json" with a line for each region."""
        number = choose(form, members("ptap_regions_format", "PTAP_REGIONS_"), "form of report")
        with self._collecting, open(os.memfd_create("perftap-regions"), "w+b", 0) as file:
            call(core.ptap_regions_write, self._pointer, file, number)
            file.seek(0)
            return file.read().decode()

    @property
    def notes(self) -> list[Note]:
        with self._collecting:
            return notes_of(core.ptap_regions_note, self._pointer)

    def __iter__(self) -> Iterator[Region]:
        return iter(self.collect())

    def __getitem__(self, path: str | tuple[str, ...]) -> Region:
        """Finds an outermost region by its name, or another by the names that lead to it."""
        regions = {region.path: region for region in self.collect()}
        return regions[(path,) if isinstance(path, str) else path]

    def __str__(self) -> str:
        return self.report()

    def _find(self, name: str) -> int:
        return call(core.ptap_events_find, core.ptap_regions_events(self._pointer), c_text(name))

    def _copy(self, view: CData, names: list[str]) -> Region:
        path, outer = [], view
        while outer:
            path.append(text_of(outer.name))
            outer = outer.parent
        metrics = core.ptap_regions_metrics(self._pointer)
        values = metric_values(metrics, view.values) if metrics else {}
        counts = Counts(names, view.counts, self._find, values)
        return Region(tuple(reversed(path)), view.calls, view.iterations, view.elapsed, counts)


class _Scope:
    """One use of a region. `iterations` may be set until it ends."""

    def __init__(self, regions: Regions, name: str, iterations: int) -> None:
        self._regions = regions
        self._name = name
        self._c_name = c_text(name)
        self._error = ffi.new("struct ptap_error *")
        self.iterations = iterations

    # As little as possible runs between the two calls, since it counts as the region's own work.
    def __enter__(self) -> Self:
        self._regions._users.add(threading.get_native_id())
        self._regions._open.scopes.append(self)
        if core.ptap_region_begin(self._regions._pointer, self._c_name, self._error) < 0:
            self._regions._open.scopes.pop()
            raise failure(self._error)
        return self

    def __exit__(self, *_: object) -> None:
        if core.ptap_region_end(self._regions._pointer, self.iterations, self._error) < 0:
            raise failure(self._error)
        if (innermost := self._regions._open.scopes.pop()) is not self:
            raise RuntimeError(
                f"the regions {self._name!r} and {innermost._name!r} overlap, so their figures are "
                f"mixed up; {_ONE_THREAD}"
            )

    def __call__(self, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        if any(is_kind(function) for is_kind in _SUSPENDING_KINDS):
            raise TypeError(f"calling {function!r} does not run its body; {_ONE_THREAD}")

        @functools.wraps(function)
        def measured(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
            with self._regions(self._name, self.iterations):
                return function(*arguments, **keywords)

        return measured
