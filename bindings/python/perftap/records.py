"""Records, from a sampler or a recording."""

import functools
import os
from collections.abc import Callable
from typing import Any

from ._native import CData, call, core, ffi, members, profiler, text_of

SAMPLE_FIELDS = {
    text_of(name): 1 << bit for bit in range(64) if (name := core.ptap_sample_field_name(1 << bit))
}
_KINDS = members("ptap_field_kind", "PTAP_FIELD_")
_KIND_NAMES = {number: name for name, number in _KINDS.items()}
_IP, _ADDR, _RAW, _CALLCHAIN, _TID, _TIME, _CPU = (
    SAMPLE_FIELDS[name] for name in ["ip", "addr", "raw", "callchain", "tid", "time", "cpu"]
)


@functools.lru_cache(maxsize=256)
def _type_name(number: int) -> str:
    name = core.ptap_record_type_name(number)
    return text_of(name) if name else str(number)


def _value_of(field: CData, kind: str) -> Any:
    match kind:
        case "list":
            return []
        case "struct":
            return {}
        case "text":
            return os.fsdecode(ffi.buffer(field.data, field.size)[:])
        case "bytes":
            return ffi.buffer(field.data, field.size)[:]
        case "boolean":
            return bool(field.value)
        case "signed":
            return int(ffi.cast("int64_t", field.value))
    return field.value


def _take_field(field: CData, context: CData) -> int:
    open_values = ffi.from_handle(context)
    kind = _KIND_NAMES[field.kind]
    if kind.endswith("_end"):
        open_values.pop()
        return 0
    value = _value_of(field, kind)
    if field.name:
        open_values[-1][text_of(field.name)] = value
    else:
        open_values[-1].append(value)
    if kind in ("list", "struct"):
        open_values.append(value)
    return 0


@functools.cache
def _visitor() -> CData:
    return ffi.callback("ptap_field_visitor", _take_field, error=1)


def _gather(visit: Callable[..., int], *arguments: CData) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if visit(*arguments, _visitor(), ffi.new_handle([fields])) != 0:
        raise RuntimeError("reading a record's fields was interrupted")
    return fields


class Record:
    """A record that owns its memory, so it may be kept for as long as it is wanted.

    A property is None if the record lacks it. `record["filename"]` gives any of its `fields`.
    """

    __slots__ = ("_record", "event", "tracepoint", "type")

    def __init__(self, view: CData, event_names: list[str], tracepoints: CData) -> None:
        copy = ffi.new("struct ptap_record **")
        call(core.ptap_record_copy, view, copy)
        self._record = ffi.gc(copy[0], core.ptap_record_free)
        self.type: str = _type_name(view.type)
        self.event: str | None = event_names[view.event] if view.event < len(event_names) else None
        self.tracepoint: dict[str, Any] = {}
        if tracepoints and self._sample_has(_RAW):
            self.tracepoint = _gather(profiler().ptap_tracepoints_visit, tracepoints, view)

    def _sample_has(self, bit: int) -> bool:
        return self.type == "SAMPLE" and bool(self._record.fields & bit)

    @property
    def pid(self) -> int | None:
        return self._task_id("pid")

    @property
    def tid(self) -> int | None:
        return self._task_id("tid")

    def _task_id(self, name: str) -> int | None:
        if self._sample_has(_TID):
            return int(ffi.cast("int32_t", getattr(self._record, name)))
        return self.fields.get(name)

    @property
    def time(self) -> int | None:
        """Nanoseconds."""
        return self._record.time if self._record.fields & _TIME else None

    @property
    def cpu(self) -> int | None:
        return self._record.cpu if self._record.fields & _CPU else None

    @property
    def ip(self) -> int | None:
        return self._record.body.sample.ip if self._sample_has(_IP) else None

    @property
    def addr(self) -> int | None:
        """The address that a sample's event touched."""
        return self._record.body.sample.addr if self._sample_has(_ADDR) else None

    @property
    def period(self) -> int | None:
        return self._record.body.sample.period if self.type == "SAMPLE" else None

    @property
    def callchain(self) -> list[int] | None:
        """Innermost first, with the kernel's PERF_CONTEXT markers."""
        if not self._sample_has(_CALLCHAIN):
            return None
        sample = self._record.body.sample
        return [sample.callchain[index] for index in range(sample.callchain_count)]

    @property
    def raw(self) -> bytes | None:
        if not self._sample_has(_RAW):
            return None
        sample = self._record.body.sample
        return bytes(ffi.buffer(sample.raw, sample.raw_size))

    @property
    def fields(self) -> dict[str, Any]:
        """All that the record has, under the kernel's names."""
        fields = _gather(core.ptap_record_visit, self._record)
        if self._record.type >= core.PTAP_RECORD_USER_TYPE_START:
            return _gather(profiler().ptap_reader_visit, self._record) or fields
        return fields

    def __getitem__(self, name: str) -> Any:
        return self.tracepoint[name] if name in self.tracepoint else self.fields[name]

    def __bytes__(self) -> bytes:
        return bytes(ffi.buffer(self._record.bytes, self._record.size))

    def __repr__(self) -> str:
        return f"<Record {self.type} {self.fields | self.tracepoint}>"
