"""Sampling stacks into a perf.data file."""

from dataclasses import dataclass
from typing import TypedDict, Unpack

from ._native import (
    Handle,
    Names,
    Note,
    Options,
    StrPath,
    c_text,
    call,
    choose,
    copy_view,
    core,
    joined,
    members,
    notes_of,
    profiler,
)
from .target import AnyTarget, Measurement, target_options


class RecordingOptions(TypedDict, total=False):
    """What to record. The default is the stacks of the calling process, 999 times a second."""

    target: AnyTarget
    events: Names
    frequency: int
    period: int
    call_graph: str  # "dwarf", "offline", "fp" or "none".
    wall: bool  # Also takes the threads that wait.


def reject_unknown(given: object, *kinds: type) -> None:
    known = [name for kind in kinds for name in kind.__annotations__]
    for name in given:  # type: ignore[attr-defined]
        if name not in known:
            raise TypeError(f"{name!r} is no option here; there are: {', '.join(known)}")


def recorder_options(given: RecordingOptions) -> Options:
    call_graphs = members("ptap_call_graph", "PTAP_CALL_GRAPH_")
    return Options(
        "ptap_recorder_options",
        flags=core.PTAP_RECORDER_WALL * given.get("wall", False)
        | core.PTAP_RECORDER_RUNTIMES * getattr(given.get("target"), "runtimes", False),
        call_graph=choose(given.get("call_graph", "dwarf"), call_graphs, "kind of call graph"),
        events=c_text(joined(given.get("events"))),
        sampler=Options(
            "ptap_sampler_options",
            allow=core.PTAP_ALLOW_USER_ONLY,
            sample_freq=given.get("frequency"),
            sample_period=given.get("period"),
            target=target_options(given.get("target")),
        ),
    )


@dataclass(frozen=True, slots=True)
class RecordingTotals:
    samples: int
    cut: int
    lost: int
    throttles: int
    size: int
    time: int


class Recorder(Measurement):
    """Records into the file at `path` during one `with` block."""

    def __init__(self, path: StrPath, **options: Unpack[RecordingOptions]) -> None:
        reject_unknown(options, RecordingOptions)
        self._target = options.get("target")
        recording = recorder_options(options)
        self._handle = Handle(profiler(), "recorder", c_text(path), recording.pointer)

    def start(self) -> None:
        with self._handle as recorder:
            self._start_command()
            call(profiler().ptap_recorder_start, recorder)

    def stop(self) -> None:
        """Completes the file."""
        with self._handle as recorder:
            call(profiler().ptap_recorder_finish, recorder)

    @property
    def totals(self) -> RecordingTotals:
        with self._handle as recorder:
            return copy_view(RecordingTotals, profiler().ptap_recorder_totals(recorder))

    @property
    def notes(self) -> list[Note]:
        with self._handle as recorder:
            return notes_of(profiler().ptap_recorder_note, recorder)

    def close(self) -> None:
        self._handle.close()
