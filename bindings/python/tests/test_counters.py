import errno
import os
import shutil
import subprocess
import sys
import threading

import pytest
from conftest import STRAY, cause_faults, descriptors, python

import perftap


def test_a_block_is_counted_and_read_afterwards():
    with perftap.Counters("page-faults:u") as counters:
        cause_faults(1000)
    cause_faults(1000)
    count = counters["page-faults"]
    assert 1000 <= count.value < 1000 + STRAY
    assert (count.state, count.scaled) == ("exact", count.value)
    assert list(counters) == ["page-faults:u"]


def test_blocks_add_up_until_a_lap():
    counters = perftap.Counters(["page-faults:u", "task-clock:u"])
    for _ in range(2):
        with counters:
            cause_faults(500)
    assert 1000 <= counters.lap()["faults"].value < 1000 + STRAY
    assert counters["page-faults"].value == counters.elapsed == 0


def test_counts_subtract_add_and_divide():
    with perftap.Counters("page-faults:u") as counters:
        cause_faults(500)
        before = counters["page-faults"]
        cause_faults(1000)
    between = counters["page-faults"] - before
    assert 1000 <= between.value < 1000 + STRAY
    assert between + before == counters["page-faults"]
    assert (between + between) / between == perftap.Value(2.0, "exact")
    unknown = perftap.Count(None, None, 0, 0, "unsupported")
    assert (between + unknown).value is None


def test_a_metric_opens_the_events_that_it_needs():
    with perftap.Counters(metrics="twice = 2 * page-faults:u") as counters:
        cause_faults(100)
    assert float(counters.metrics["twice"]) == 2 * counters["page-faults"].value


def test_a_process_includes_its_later_threads_and_a_thread_does_not():
    alone = perftap.Counters("page-faults:u")
    with alone, perftap.Counters("page-faults:u", target=perftap.Target.process()) as whole:
        thread = threading.Thread(target=cause_faults, args=[2000])
        thread.start()
        thread.join()
    assert alone["page-faults"].value < 1000 < 2000 <= whole["page-faults"].value


def test_a_command_is_started_and_waited_for():
    command = python("bytes(range(256)) * 4096; raise SystemExit(3)")
    with perftap.Counters("page-faults:u", target=command) as counters:
        pass
    assert command.returncode == 3
    assert counters["page-faults"].value > 256


def test_a_command_that_runs_many_programs_is_counted_exactly():
    command = perftap.Command(["sh", "-c", "for i in $(seq 200); do /bin/true; done"])
    with perftap.Counters("page-faults:u", target=command) as counters:
        pass
    assert (counters["page-faults"].state, counters.notes) == ("exact", [])


def test_an_error_has_its_cause_and_place():
    with pytest.raises(perftap.Error, match="page-faults") as raised:
        perftap.Counters("task-clock,page-fautls")
    error = raised.value
    assert (error.errno, error.reason, error.offset) == (errno.ENOENT, "unknown_event", 11)
    with pytest.raises(KeyError, match="cycles"):
        perftap.Counters("page-faults:u")["cycles"]
    with pytest.raises(ValueError, match="user_only"):
        perftap.Counters("page-faults:u", allow="anything")
    with pytest.raises(TypeError, match="process id"):
        perftap.Counters("page-faults:u", target="12")
    with pytest.raises(ValueError, match="null byte"):
        perftap.Counters("page-faults:u\0,cycles")


def test_closing_or_dropping_releases_the_descriptors():
    before = descriptors()
    closed, dropped = perftap.Counters("page-faults:u"), perftap.Counters("page-faults:u")
    assert descriptors() > before
    closed.close()
    closed.close()
    del dropped
    assert descriptors() == before
    with pytest.raises(ValueError, match="closed"):
        closed.read()


def test_counting_loads_only_the_core_library():
    code = "import perftap; perftap.Counters('faults:u'); print(open('/proc/self/maps').read())"
    maps = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "libperftap.so" in maps
    assert "libperftap-profile" not in maps


def test_events_are_listed():
    assert "faults" in [event.alias for event in perftap.events("page-faults")]


def test_a_forked_child_that_leaves_the_block_does_not_stop_its_parent():
    child = None
    try:
        with perftap.Counters("page-faults:u") as counters:
            if (child := os.fork()) != 0:
                os.waitpid(child, 0)
                cause_faults(1000)
    finally:
        if child == 0:
            os._exit(0)
    assert counters["page-faults"].value >= 1000


def test_counts_outlast_their_counters_and_divide_by_a_number():
    with perftap.Counters("page-faults:u") as counters:
        cause_faults(100)
    assert "faults" in counters
    counts = counters.read()
    counters.close()
    assert (counts["faults"] / 4).value == counts["page-faults:u"].value / 4


def test_a_program_that_detaches_the_events_gets_a_warning(tmp_path):
    program = shutil.copy("/bin/true", tmp_path)
    if os.geteuid() == 0:
        os.chown(program, 65534, -1)
    os.chmod(program, 0o4111)
    counters = perftap.Counters("page-faults:u", target=perftap.Command([program]))
    with pytest.warns(perftap.Note, match="nothing was seen of true"), counters:
        pass
