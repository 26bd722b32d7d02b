"""Profiles: from a recording or a running program to stacks, columns and pictures."""

import contextlib
import html
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, Unpack

from ._native import (
    NULL,
    CData,
    Handle,
    Names,
    Note,
    Options,
    StrPath,
    Texts,
    c_text,
    call,
    choose,
    copy_view,
    core,
    each,
    ffi,
    id_array,
    joined,
    members,
    notes_of,
    profiler,
    text_of,
    warn,
)
from .columns import Columns
from .recorder import RecordingOptions, recorder_options, reject_unknown
from .target import Measurement

_FRAME_KINDS = {
    number: name
    for name, number in members("ptap_profiled_frame_kind", "PTAP_PROFILE_FRAME_").items()
}
_ENDINGS = {
    ".svg": "flamegraph",
    ".html": "page",
    ".txt": "report",
    ".folded": "folded",
    ".pb.gz": "pprof",
    ".csv": "csv",
}
# Figures that leave out samples come with a warning, since no picture shows these notes.
_WARNED_REASONS = ("damaged_file", "missed_samples", "other_events", "no_samples", "detached")


class ProfileOptions(TypedDict, total=False):
    """Which samples to take, and how to tell them apart."""

    event: str
    weight: str  # "samples", "period", "cpu", "wait" or "wall".
    by: str  # "function", "line", "address" or "module".
    threads: str  # "by_name", "merged", "apart" or "by_process".
    inlines: bool
    kernel: bool  # If false, a sample in the kernel counts for its user frames.
    hide_idle: bool  # Leaves out the threads that only wait.
    timeline: bool  # If false, it saves 56 bytes a sample, and has no columns.
    pids: Iterable[int]
    tids: Iterable[int]
    thread_names: Names
    focus: str
    start_time: int
    end_time: int
    sysroot: StrPath
    debug_dirs: Iterable[StrPath]
    kallsyms: StrPath


class LiveOptions(ProfileOptions, RecordingOptions, total=False):
    pass


def _profile_options(given: ProfileOptions) -> Options:
    def member(name: str | None, enum: str, prefix: str, what: str) -> int | None:
        return None if name is None else choose(name, members(enum, prefix), what)

    return Options(
        "ptap_profile_options",
        flags=core.PTAP_PROFILE_INLINES * given.get("inlines", False)
        | core.PTAP_PROFILE_NO_KERNEL * (not given.get("kernel", True))
        | core.PTAP_PROFILE_NO_IDLE * given.get("hide_idle", False)
        | core.PTAP_PROFILE_TIMELINE * given.get("timeline", True),
        weight=member(given.get("weight"), "ptap_profile_weight", "PTAP_WEIGHT_", "weight"),
        detail=member(given.get("by"), "ptap_profile_detail", "PTAP_BY_", "kind of frame"),
        threads=member(given.get("threads"), "ptap_profile_threads", "PTAP_THREADS_", "grouping"),
        event=c_text(given.get("event")),
        thread_names=c_text(joined(given.get("thread_names"))),
        focus=c_text(given.get("focus")),
        start_time=given.get("start_time"),
        end_time=given.get("end_time"),
        stacks=Options(
            "ptap_stacks_options",
            sysroot=c_text(given.get("sysroot")),
            debug_dirs=Texts(given.get("debug_dirs", ())),
            kallsyms=c_text(given.get("kallsyms")),
        ),
        **id_array("pid", given.get("pids", ())),
        **id_array("tid", given.get("tids", ())),
    )


def _formats() -> dict[str, int]:
    names = each(lambda _, number: profiler().ptap_profile_format_name(number), NULL)
    return {text_of(name).replace("-", "_"): number for number, name in enumerate(names)}


@dataclass(frozen=True, slots=True)
class Frame:
    """`label` is what outputs show. `kind` is "thread", "user", "kernel", "jit" and so on."""

    label: str
    name: str
    kind: str
    module: str
    file: str
    line: int
    address: int
    inlined: bool


@dataclass(frozen=True, slots=True)
class Stack:
    """The samples that share a thread and all their frames. The thread is the first frame."""

    frames: tuple[Frame, ...]
    samples: int
    period: int
    cpu_time: int
    wait_time: int


@dataclass(frozen=True, slots=True)
class ProfileTotals:
    event: str
    samples: int
    period: int
    cut: int
    lost: int
    first_time: int
    last_time: int
    cpu_time: int | None
    wait_time: int | None


def _copy_stacks(profile: CData) -> Iterator[Stack]:
    frames: dict[CData, Frame] = {}
    stored = ffi.new("struct ptap_profiled_stack **")
    for index in itertools.count():
        if call(profiler().ptap_profile_stack, profile, index, stored) == 0:
            return
        views = list(each(profiler().ptap_profile_frame, stored[0]))
        for view in views:
            if view not in frames:
                kind = _FRAME_KINDS[view.kind]
                frames[view] = copy_view(Frame, view, kind=kind, inlined=bool(view.inlined))
        yield copy_view(Stack, stored[0], frames=tuple(frames[view] for view in views))


class Profile(Measurement):
    """The profile of the recording at `path`, or of what runs during a `with` block.

    Without a path it takes the options of a Recorder too. A look at it during the block shows what
    it has so far. In a notebook it draws itself.
    """

    def __init__(self, path: StrPath | None = None, **options: Unpack[LiveOptions]) -> None:
        reject_unknown(options, LiveOptions if path is None else ProfileOptions)
        self._target = options.get("target")
        self._path = None if path is None else os.path.abspath(path)
        self._options = _profile_options(options)
        self._recorder = NULL
        self._is_recording = False
        self._stacks: list[Stack] | None = None
        if path is not None:
            self._handle = Handle(profiler(), "profile", c_text(path), self._options.pointer)
            return
        recorder, recording = ffi.new("struct ptap_recorder **"), recorder_options(options)
        arguments = (recorder, recording.pointer, self._options.pointer)
        opener = profiler().ptap_profile_open_recorder
        self._handle = Handle(profiler(), "profile", *arguments, opener=opener)
        self._recorder = recorder[0]

    def start(self) -> None:
        with self._handle:
            if self._recorder:
                self._start_command()
                call(profiler().ptap_recorder_start, self._recorder)
                self._is_recording = True

    def stop(self) -> None:
        with self._handle:
            if self._is_recording:
                self._is_recording = False
                call(profiler().ptap_recorder_finish, self._recorder)

    @property
    def totals(self) -> ProfileTotals:
        with self._look() as profile:
            return self._totals(profile)

    @property
    def stacks(self) -> list[Stack]:
        """Each distinct stack, sorted by name."""
        with self._look() as profile:
            stacks = self._stacks
            if stacks is None:
                stacks = list(_copy_stacks(profile))
                self._warn(profile)
            self._stacks = None if self._is_recording else stacks
            return stacks

    def columns(self) -> Columns:
        """Returns a row for each sample. The profile must not be recording."""
        with self._handle as profile:
            if self._is_recording:
                raise ValueError("a profile has its columns once it has stopped recording")
            columns = Columns(profile)
            self._warn(profile)
            return columns

    @property
    def notes(self) -> list[Note]:
        """What the profile lacks, and why."""
        with self._look() as profile:
            self._totals(profile)
            notes = notes_of(profiler().ptap_profile_note, profile)
            if self._recorder:
                notes = notes_of(profiler().ptap_recorder_note, self._recorder) + notes
            return list({str(note): note for note in notes}.values())

    def export(
        self, form: str, *, title: str | None = None, inverted: bool = False, source: bool = True
    ) -> bytes:
        """Returns it as a "flamegraph", "page", "report", "folded", "pprof" or another format."""
        number = choose(form, _formats(), "format")
        flags = core.PTAP_STYLE_INVERTED * inverted | core.PTAP_STYLE_NO_SOURCE * (not source)
        style = Options("ptap_profile_style", flags=flags, title=c_text(title))
        lender: contextlib.AbstractContextManager[CData] = self._look()
        if self._path and profiler().ptap_profile_format_traits(number) & core.PTAP_TRAIT_STREAMED:
            # A format of single samples uses up the profile that it is written from.
            lender = Handle(profiler(), "profile", c_text(self._path), self._options.pointer)
        with lender as profile, open(os.memfd_create("perftap-profile"), "rb") as file:
            call(profiler().ptap_profile_write_fd, profile, number, file.fileno(), style.pointer)
            file.seek(0)
            return file.read()

    def save(self, path: StrPath, form: str | None = None, *, title: str | None = None) -> None:
        """Writes it to a file, in the format that the file's ending or `form` names."""
        ending = next((e for e in _ENDINGS if os.fspath(path).lower().endswith(e)), None)
        if form is None and ending is None:
            raise ValueError(f"name a format for {path}, or end it in one of {', '.join(_ENDINGS)}")
        Path(path).write_bytes(self.export(form or _ENDINGS[ending or ""], title=title))

    def close(self) -> None:
        self._handle.close()

    def __str__(self) -> str:
        return self.export("report").decode()

    def _repr_html_(self) -> str:
        """A frame keeps the page's script and styles apart from the notebook's."""
        page = html.escape(self.export("page", source=False).decode())
        size = "width:100%;height:720px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{size}" srcdoc="{page}"></iframe>'

    def _repr_svg_(self) -> str:
        return self.export("flamegraph").decode()

    @contextlib.contextmanager
    def _look(self) -> Iterator[CData]:
        """Lends the profile, or a snapshot where a look would end the recording."""
        with self._handle as profile:
            if not self._is_recording:
                yield profile
                return

            def take(stored: CData, error: CData) -> CData:
                return profiler().ptap_profile_snapshot(profile, stored, 0, error)

            with Handle(profiler(), "profile", opener=take) as snapshot:
                yield snapshot

    @staticmethod
    def _totals(profile: CData) -> ProfileTotals:
        totals = ffi.new("struct ptap_profiled_totals **")
        call(profiler().ptap_profile_totals, profile, totals)
        return copy_view(ProfileTotals, totals[0])

    @staticmethod
    def _warn(profile: CData) -> None:
        notes = notes_of(profiler().ptap_profile_note, profile)
        warn(note for note in notes if note.reason in _WARNED_REASONS)
