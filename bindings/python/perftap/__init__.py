"""Count, sample and profile through Linux's perf_event_open."""

from ._native import Error, Note, core, text_of
from .catalog import Event, events
from .columns import Columns
from .counters import Count, Counters, Counts, Value
from .profile import Frame, Profile, ProfileTotals, Stack
from .recorder import Recorder, RecordingTotals
from .recording import Recording
from .records import Record
from .regions import Region, Regions
from .sampler import Sampler, SamplingTotals
from .target import Command, Target

__version__ = text_of(core.ptap_version())
__all__ = [
    "Columns",
    "Command",
    "Count",
    "Counters",
    "Counts",
    "Error",
    "Event",
    "Frame",
    "Note",
    "Profile",
    "ProfileTotals",
    "Record",
    "Recorder",
    "Recording",
    "RecordingTotals",
    "Region",
    "Regions",
    "Sampler",
    "SamplingTotals",
    "Stack",
    "Target",
    "Value",
    "events",
]
