"""A profile's samples as columns."""

import mmap
from collections.abc import Iterator, Mapping
from typing import Literal

from ._native import NULL, CData, Options, call, ffi, profiler

# Each column, with its code for the struct module and its type in C.
_COLUMNS: dict[str, tuple[Literal["Q", "I", "i"], str]] = {
    "time": ("Q", "uint64_t"),
    "pid": ("i", "int"),
    "tid": ("i", "int"),
    "stack": ("I", "uint32_t"),
    "samples": ("I", "uint32_t"),
    "period": ("Q", "uint64_t"),
    "cpu_time": ("Q", "uint64_t"),
    "wait_time": ("Q", "uint64_t"),
}


def _allocate(size: int) -> memoryview:
    """Unlike a bytearray, a mapping is not first written with zeros."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_POPULATE
    return memoryview(mmap.mmap(-1, max(size, 1), flags))[:size]


class Columns(Mapping[str, memoryview]):
    """A row for each sample, as typed buffers that own their memory.

    numpy.asarray() takes a column without copying it. `stack` indexes the profile's `stacks`, and
    times are nanoseconds. A profile that is weighted by time also has a row for each span that no
    sample stands for, whose `samples` is 0.
    """

    def __init__(self, profile: CData) -> None:
        self.rows = call(profiler().ptap_profile_columns, profile, NULL, 0)
        self._columns = {}
        arrays = {}
        for name, (code, c_type) in _COLUMNS.items():
            memory = _allocate(self.rows * ffi.sizeof(c_type))
            self._columns[name] = memory.cast(code)
            arrays[name] = ffi.from_buffer(f"{c_type}[]", memory)
        options = Options("ptap_sample_columns", **arrays)
        call(profiler().ptap_profile_columns, profile, options.pointer, self.rows)

    def __getitem__(self, name: str) -> memoryview:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<Columns {', '.join(self)}: {self.rows:,} rows>"
