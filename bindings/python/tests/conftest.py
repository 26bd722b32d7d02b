import gc
import mmap
import os
import sys

import pytest

import perftap

# The interpreter takes a few faults of its own beside those that a test causes.
STRAY = 150
SPIN = "import time\nwhile time.process_time() < 0.25: pass"


def cause_faults(count):
    with mmap.mmap(-1, count * mmap.PAGESIZE) as pages:
        pages.madvise(mmap.MADV_NOHUGEPAGE)
        for at in range(0, len(pages), mmap.PAGESIZE):
            pages[at] = 1


def python(code):
    return perftap.Command([sys.executable, "-S", "-c", code])


def descriptors():
    return len(os.listdir("/proc/self/fd"))


@pytest.fixture(autouse=True)
def no_earlier_garbage():
    """An earlier test's cycles would close their descriptors in the middle of this test."""
    gc.collect()


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Every page fault of this process, while it causes 3000."""
    path = tmp_path_factory.mktemp("recording") / "faults.data"
    with perftap.Recorder(path, events="page-faults:u", period=1, call_graph="fp") as recorder:
        cause_faults(3000)
    assert recorder.totals.samples >= 3000
    assert recorder.totals.size == path.stat().st_size
    return path
