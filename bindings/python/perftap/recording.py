"""Reading the records of a perf.data file."""

from collections.abc import Iterator
from typing import Any, Self

from ._native import (
    CData,
    Handle,
    Note,
    Options,
    StrPath,
    c_text,
    core,
    each,
    ffi,
    known,
    notes_of,
    profiler,
    retry,
    text_of,
    warn,
)
from .records import Record


class Recording(Iterator[Record]):
    """A recording by perftap or perf. Like a file, it gives its records once, in time order.

    Damage ends the records early, with a warning.
    """

    def __init__(self, path: StrPath, *, time_order: bool = True) -> None:
        flags = core.PTAP_READER_TIME_ORDER if time_order else 0
        options = Options("ptap_reader_options", flags=flags)
        self._handle = Handle(profiler(), "reader", c_text(path), options.pointer)
        self._view = ffi.new("struct ptap_record **")
        self._names: list[str] = []
        self._warnings = 0

    def __next__(self) -> Record:
        with self._handle as reader:
            if retry(profiler().ptap_reader_next, reader, self._view) == 0:
                notes = self.notes[self._warnings :]
                self._warnings += len(notes)
                warn(notes)
                raise StopIteration
            view = self._view[0]
            # In pipe mode, perf's own records add and rename events.
            if not self._names or view.type >= core.PTAP_RECORD_USER_TYPE_START:
                self._names = self.events
            return Record(view, self._names, profiler().ptap_reader_tracepoints(reader))

    @property
    def events(self) -> list[str]:
        with self._handle as reader:
            return [text_of(event.name) for event in each(profiler().ptap_reader_event, reader)]

    @property
    def metadata(self) -> dict[str, Any]:
        """What it says of its machine and its command line, without the items that it lacks."""
        with self._handle as reader:
            view = profiler().ptap_reader_metadata(reader)
            items = {name: _convert(getattr(view, name)) for name in dir(view[0])}
        return {name: value for name, value in items.items() if value is not None}

    @property
    def notes(self) -> list[Note]:
        with self._handle as reader:
            return notes_of(profiler().ptap_reader_note, reader)

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _convert(member: CData) -> int | str | list[str] | None:
    if isinstance(member, int):
        return known(member)
    if not member:
        return None
    if ffi.typeof(member) is ffi.typeof("char *"):
        return text_of(member)
    return [text_of(word) for word in each(lambda words, index: words[index], member)]
