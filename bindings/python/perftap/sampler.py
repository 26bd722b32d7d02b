"""Sampling events on a target."""

import collections
import contextlib
import errno
import select
import threading
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from ._native import (
    NULL,
    CData,
    Handle,
    Names,
    Note,
    Options,
    allowed,
    bits,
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
    profiler,
    retry,
    text_of,
    warn,
)
from .records import SAMPLE_FIELDS, Record
from .target import AnyTarget, Measurement, Target, target_options

_BATCH_SIZE = 64
_ALL_EVENTS = int(ffi.cast("size_t", -1))
_CLOSE_CHECK_MS = 200  # Closing a descriptor does not end another thread's wait for it.


@dataclass(frozen=True, slots=True)
class SamplingTotals:
    """What became of the events. A figure is None if the kernel cannot tell it."""

    count: int | None
    samples: int
    lost: int | None
    skipped_ticks: int | None
    lost_samples: int
    lost_side_band: int | None
    lost_in_rings: int
    throttles: int
    throttled_time: int
    out_of_order: int


class Sampler(Measurement):
    """Samples `events` on the calling thread or on `target`, within each `with` block.

    Iterating gives the records in time order, with `for` or `async for`. While it samples another
    thread or process, that waits for more, until the target has gone or the sampler is stopped.
    """

    def __init__(
        self,
        events: Names,
        *,
        target: AnyTarget = None,
        period: int = 0,
        frequency: int = 0,
        fields: Names = "ip,tid,time",
        side_band: Names = (),
        regs_user: int = 0,
        stack_size: int = 0,
        ring_size: int = 0,
        wakeup_ms: int = 100,
        allow: Names = "user_only",
    ) -> None:
        self._target = target
        sample_type = bits(fields, SAMPLE_FIELDS, "field of a sample")
        options = Options(
            "ptap_sampler_options",
            allow=allowed(allow),
            side_band=bits(side_band, members("ptap_side_band", "PTAP_SIDE_BAND_"), "side band"),
            sample_period=period,
            sample_freq=frequency,
            sample_type=sample_type,
            sample_regs_user=regs_user,
            sample_stack_user=stack_size,
            ring_size=ring_size,
            wakeup_ms=wakeup_ms,
            target=target_options(target),
        )
        self._handle = Handle(core, "sampler", c_text(joined(events)), options.pointer)
        self._tracepoints = None
        with self._handle as sampler:
            opened = core.ptap_sampler_events(sampler)
            self.events = [text_of(spec.name) for spec in each(core.ptap_events_at, opened)]
            if sample_type & SAMPLE_FIELDS["raw"]:
                self._tracepoints = Handle(profiler(), "tracepoints", opened)
        is_own_thread = target in (None, Target.thread(), Target.thread(threading.get_native_id()))
        self._only_thread = threading.get_native_id() if is_own_thread else None
        self._pending: collections.deque[Record] = collections.deque()
        self._is_started = self._is_gone = False
        self._loss_told = 0
        warn(self.notes)

    def start(self) -> None:
        with self._handle as sampler:
            self._is_started = True
            if not self._start_command():
                check(core.ptap_sampler_start(sampler), "start sampling")

    def stop(self) -> None:
        """Stops sampling. Any thread may call this to end an iteration, once all is read."""
        with self._handle as sampler:
            check(core.ptap_sampler_stop(sampler), "stop sampling")
            self._is_started = False
            core.ptap_sampler_wake(sampler)

    def add_process(self, pid: int) -> None:
        """Takes on one more process, in the scope of the target."""
        with self._handle as sampler:
            call(core.ptap_sampler_add_process, sampler, pid)
            self._only_thread, self._is_gone = None, False

    def read(self) -> list[Record]:
        """Returns some of the records that are ready, or none, without waiting."""
        with self._handle as sampler:
            if not self._pending:
                self._fill(sampler)
            records = list(self._pending)
            self._pending.clear()
            return records

    def fileno(self) -> int:
        """Returns a descriptor that is readable while read() may have records."""
        with self._handle as sampler:
            return int(core.ptap_sampler_fd(sampler))

    def totals(self, event: str | None = None) -> SamplingTotals:
        """Returns the totals of one event, or of all."""
        totals = ffi.new("struct ptap_sampling_totals **")
        with self._handle as sampler:
            index = _ALL_EVENTS
            if event is not None:
                opened = core.ptap_sampler_events(sampler)
                counters = [spec.counter for spec in each(core.ptap_events_at, opened)]
                index = counters.index(call(core.ptap_events_find, opened, c_text(event)))
            call(core.ptap_sampler_totals, sampler, index, totals)
            return copy_view(SamplingTotals, totals[0])

    @property
    def notes(self) -> list[Note]:
        with self._handle as sampler:
            return notes_of(core.ptap_sampler_note, sampler)

    def close(self) -> None:
        """Releases the rings now, and not when the last reference goes."""
        self._handle.close()

    def __iter__(self) -> Iterator[Record]:
        waiter = select.poll()
        waiter.register(self.fileno(), select.POLLIN)
        for record in self._records_and_pauses():
            if record is None:
                waiter.poll(_CLOSE_CHECK_MS)
            else:
                yield record

    async def __aiter__(self) -> AsyncIterator[Record]:
        import asyncio  # It takes longer to import than all the rest.

        loop, fd, readable = asyncio.get_running_loop(), self.fileno(), asyncio.Event()
        for turn, record in enumerate(self._records_and_pauses()):
            if record is not None:
                yield record
                if turn % _BATCH_SIZE == 0:
                    await asyncio.sleep(0)
                continue
            readable.clear()
            loop.add_reader(fd, readable.set)
            timer = loop.call_later(_CLOSE_CHECK_MS / 1e3, readable.set)
            try:
                await readable.wait()
            finally:
                timer.cancel()
                loop.remove_reader(fd)

    def _records_and_pauses(self) -> Iterator[Record | None]:
        """Gives None where the reader must wait. Leaving a loop early loses no record."""
        while True:
            with self._handle as sampler:
                if not self._pending:
                    self._fill(sampler)
                record = self._pending.popleft() if self._pending else None
                can_come = self._is_started and not self._is_gone
            if record is None and (not can_come or self._only_thread == threading.get_native_id()):
                self._warn_of_loss()
                return
            yield record

    def _warn_of_loss(self) -> None:
        totals = self.totals()
        lost = max(totals.lost or 0, totals.lost_in_rings) + totals.lost_samples
        if lost > self._loss_told:
            note = Note(f"{lost - self._loss_told:,} records were lost; totals() has the causes")
            note.reason, self._loss_told = "missed_samples", lost
            warn([note])

    def _fill(self, sampler: CData) -> None:
        views = ffi.new("struct ptap_record *[]", _BATCH_SIZE)
        arguments = (sampler, views, _BATCH_SIZE, 0)
        count = retry(core.ptap_sampler_next_batch, *arguments, accept=(errno.EAGAIN,))
        self._is_gone = count == 0
        with self._tracepoints or contextlib.nullcontext(NULL) as tracepoints:
            self._pending.extend(Record(views[i], self.events, tracepoints) for i in range(count))
