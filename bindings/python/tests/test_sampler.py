import asyncio
import ctypes
import gc
import itertools
import mmap
import os
import signal
import sys
import threading

import pytest
from conftest import cause_faults, python

import perftap


def test_each_fault_is_a_sample_that_outlives_its_sampler():
    pages = mmap.mmap(-1, 300 * mmap.PAGESIZE)
    start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    with perftap.Sampler("page-faults:u", period=1, fields="tid, addr,CALLCHAIN,ip") as sampler:
        for at in range(0, len(pages), mmap.PAGESIZE):
            pages[at] = 1
    records = list(sampler)
    totals = sampler.totals("page-faults")
    assert totals.samples == totals.count == len(records)
    sampler.close()
    gc.collect()

    ours = [record for record in records if start <= record.addr < start + len(pages)]
    assert [record.addr - start for record in ours] == list(range(0, len(pages), mmap.PAGESIZE))
    first = ours[0]
    assert (first.type, first.event, first.period) == ("SAMPLE", "page-faults:u", 1)
    assert (first.pid, first.tid) == (os.getpid(), threading.get_native_id())
    assert first.ip in first.callchain
    assert first["callchain"] == first.callchain
    assert first.time is first.cpu is first.raw is None


def test_registers_and_stacks_are_fields():
    with perftap.Sampler("page-faults:u", period=1, regs_user=0b11, stack_size=64) as sampler:
        cause_faults(1)
    fields = sampler.read()[0].fields
    assert (len(fields["regs_user"]["regs"]), len(fields["stack_user"])) == (2, 64)


def test_leaving_a_loop_early_loses_no_record():
    with perftap.Sampler("page-faults:u", period=1) as sampler:
        cause_faults(300)
    taken = [*itertools.islice(sampler, 5), *sampler.read(), *sampler]
    assert len(taken) == sampler.totals().count
    assert [record.time for record in taken] == sorted(record.time for record in taken)


def test_a_thread_that_samples_itself_does_not_wait():
    with perftap.Sampler("page-faults:u", period=1) as sampler:
        cause_faults(100)
        assert sum(1 for _ in sampler) >= 100


def test_loss_is_counted():
    with perftap.Sampler("page-faults:u", period=1, ring_size=4096) as sampler:
        cause_faults(5000)
    with pytest.warns(perftap.Note, match="records were lost"):
        samples = sum(record.type == "SAMPLE" for record in sampler)
    totals = sampler.totals()
    assert totals.lost > 0
    assert samples + totals.lost == totals.count


@pytest.mark.parametrize("is_async", [False, True])
def test_a_command_is_followed_to_its_end(is_async):
    async def gather():
        return [record async for record in sampler]

    command = python("import time; time.sleep(0.05)")
    with perftap.Sampler("faults:u", period=1, target=command, side_band="tasks,mmap") as sampler:
        records = asyncio.run(gather()) if is_async else list(sampler)
    assert os.path.realpath(sys.executable) in [r["filename"] for r in records if r.type == "MMAP2"]
    assert [record.pid for record in records if record.type == "EXIT"] == [command.pid]
    assert sum(record.type == "SAMPLE" for record in records) == sampler.totals().count


def test_another_thread_ends_a_wait_by_stopping_or_closing():
    with perftap.Sampler("dummy:u", target=perftap.Target.process()) as sampler:
        threading.Timer(0.05, sampler.stop).start()
        assert list(sampler) == []
    sampler.start()
    threading.Timer(0.05, sampler.close).start()
    with pytest.raises(ValueError, match="closed"):
        list(sampler)


def test_an_interrupt_ends_a_wait():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with (
        pytest.raises(KeyboardInterrupt),
        perftap.Sampler("dummy:u", target=os.getpid()) as sampler,
    ):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        list(sampler)
    signal.signal(signal.SIGALRM, previous)


def test_a_tracepoint_has_its_fields_by_name():
    if not os.access("/sys/kernel/tracing/events/task/task_rename", os.R_OK):
        pytest.skip("tracefs cannot be read")
    with perftap.Sampler("task:task_rename", fields="raw") as sampler:
        for name in ["first", "python3"]:
            with open("/proc/thread-self/comm", "w") as comm:
                comm.write(name)
    assert [record["newcomm"] for record in sampler] == ["first", "python3"]
