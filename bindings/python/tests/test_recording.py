import os
import subprocess

import pytest

import perftap


def test_samples_agree_with_perf(recording):
    script = ["perf", "script", "-i", recording, "-G", "-F", "tid,time,ip", "--ns"]
    expected = [line.split() for line in subprocess.check_output(script, text=True).splitlines()]
    with perftap.Recording(recording) as records:
        samples = [record for record in records if record.type == "SAMPLE"]
        assert records.events[0] == samples[0].event == "page-faults:u"
        assert records.metadata["hostname"] == os.uname().nodename
    seen = [[str(s.tid), f"{s.time // 10**9}.{s.time % 10**9:09}:", f"{s.ip:x}"] for s in samples]
    assert seen == expected


def test_every_record_can_be_shown(recording):
    types = {record.type for record in perftap.Recording(recording) if record.type in repr(record)}
    assert {"SAMPLE", "COMM", "MMAP2"} <= types


def test_a_cut_file_gives_what_it_has_and_warns(recording, tmp_path):
    cut = tmp_path / "cut.data"
    cut.write_bytes(recording.read_bytes()[: recording.stat().st_size // 2])
    with pytest.warns(perftap.Note) as caught:
        samples = sum(record.type == "SAMPLE" for record in perftap.Recording(cut))
    assert samples > 0
    assert "damaged_file" in [warning.message.reason for warning in caught]
    with pytest.warns(perftap.Note):
        assert perftap.Profile(cut).columns().rows == samples


def test_another_kind_of_file_is_refused():
    with pytest.raises(perftap.Error) as raised:
        perftap.Recording(__file__)
    assert raised.value.reason == "not_a_recording"
