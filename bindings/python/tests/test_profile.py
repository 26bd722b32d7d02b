import csv
import gc
import gzip
import html.parser
import io
import threading
import time
import xml.etree.ElementTree

import numpy
import pytest
from conftest import SPIN, cause_faults, python

import perftap


def test_columns_are_the_samples_and_numpy_does_not_copy_them(recording):
    profile = perftap.Profile(recording)
    columns, stacks = profile.columns(), profile.stacks
    arrays = {name: numpy.asarray(column) for name, column in columns.items()}
    assert numpy.shares_memory(arrays["time"], numpy.asarray(columns["time"]))
    profile.close()
    del columns
    gc.collect()

    samples = [record for record in perftap.Recording(recording) if record.type == "SAMPLE"]
    assert arrays["time"].dtype == numpy.uint64
    for name in ["time", "pid", "tid", "period"]:
        assert arrays[name].tolist() == [getattr(sample, name) for sample in samples]
    assert numpy.bincount(arrays["stack"]).tolist() == [stack.samples for stack in stacks]


def test_a_profile_without_samples_has_empty_columns_and_says_why(recording):
    with pytest.warns(perftap.Note):
        assert numpy.asarray(perftap.Profile(recording, pids=[1]).columns()["time"]).size == 0


def test_wall_clock_columns_add_up_to_their_stacks():
    with perftap.Profile(target=python(f"{SPIN}\ntime.sleep(0.3)"), wall=True) as profile:
        pass
    columns = profile.columns()
    for weight in ["samples", "cpu_time", "wait_time"]:
        sums = numpy.bincount(columns["stack"], columns[weight], len(profile.stacks))
        assert sums.tolist() == [getattr(stack, weight) for stack in profile.stacks]
    assert sum(s.wait_time for s in profile.stacks if s.frames[-1].kind == "blocked") > 0.2e9


def test_a_command_s_stacks_have_names():
    with perftap.Profile(target=python(SPIN)) as profile:
        pass
    assert profile.totals.samples == sum(stack.samples for stack in profile.stacks) > 50
    assert {stack.frames[0].kind for stack in profile.stacks} == {"thread"}
    assert "_PyEval_EvalFrameDefault" in {f.name for stack in profile.stacks for f in stack.frames}
    assert f"{profile.totals.samples:,}" in str(profile)


def test_a_look_at_a_running_profile_does_not_end_it():
    with perftap.Profile(events="page-faults:u", period=1, call_graph="none") as profile:
        cause_faults(1000)
        deadline = time.monotonic() + 60
        while (seen := profile.totals.samples) < 1000 and time.monotonic() < deadline:
            time.sleep(0.05)
        with pytest.raises(ValueError, match="stopped"):
            profile.columns()
        cause_faults(1000)
    assert profile.totals.samples >= seen + 1000 >= 2000
    assert threading.get_native_id() in profile.columns()["tid"]


def test_formats_come_in_any_order(recording, tmp_path):
    profile = perftap.Profile(recording)
    samples = profile.totals.samples
    assert len(list(csv.DictReader(io.StringIO(profile.export("csv").decode())))) == samples
    folded = profile.export("folded").splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == samples
    profile.save(tmp_path / "out.pb.gz")
    assert b"page-faults" in gzip.decompress((tmp_path / "out.pb.gz").read_bytes())
    profile.save(tmp_path / "out.SVG", title="<Faults & more>")
    picture = xml.etree.ElementTree.parse(tmp_path / "out.SVG").getroot()
    assert "<Faults & more>" in "".join(picture.itertext())


def test_a_notebook_gets_the_page_in_one_frame(recording):
    tags = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    profile = perftap.Profile(recording)
    parser.feed(profile._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == profile.export("page", source=False).decode()
    assert xml.etree.ElementTree.fromstring(profile._repr_svg_()).tag.endswith("svg")


def test_wrong_options_are_named(recording):
    with pytest.raises(TypeError, match="frequency"):
        perftap.Profile(recording, frequency=99)
    with pytest.raises(ValueError, match="samples, period, cpu"):
        perftap.Profile(recording, weight="heavy")
    with pytest.raises(ValueError, match="svg"):
        perftap.Profile(recording).save("out.png")
    with pytest.raises(perftap.Error, match="timeline"):
        perftap.Profile(recording, timeline=False).columns()
