import asyncio
import json
import threading

import pytest
from conftest import STRAY, cause_faults, descriptors

import perftap


def test_regions_nest_and_report():
    regions = perftap.Regions("page-faults:u", metrics="twice = 2 * page-faults:u")
    with regions("outer"):
        cause_faults(500)
        for _ in range(2):
            with regions("inner") as scope:
                cause_faults(500)
                scope.iterations = 10
    inner = regions["outer", "inner"]
    assert [region.path for region in regions] == [("outer",), ("outer", "inner")]
    assert (inner.name, inner.calls, inner.iterations) == ("inner", 2, 20)
    assert 1000 <= inner["page-faults"].value < 1000 + STRAY
    assert 1500 <= regions["outer"]["page-faults"].value < 1500 + STRAY
    assert inner.metrics["twice"].value == 2 * inner["page-faults"].value
    assert "inner" in str(regions)
    assert [json.loads(line)["calls"] for line in regions.report("json").splitlines()] == [1, 2]


def test_a_decorated_function_is_measured_on_every_thread():
    regions = perftap.Regions("page-faults:u")
    work = regions("work")(cause_faults)
    threads = [threading.Thread(target=work, args=[500]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert regions["work"].calls == 4
    assert 2000 <= regions["work"]["page-faults"].value < 2000 + 4 * STRAY


def test_an_exception_ends_its_region():
    regions = perftap.Regions("page-faults:u")
    with pytest.raises(ZeroDivisionError), regions("fails"):
        divmod(1, 0)
    with regions("next"):
        pass
    assert [region.path for region in regions] == [("fails",), ("next",)]


def test_dropped_regions_release_their_descriptors():
    before = descriptors()
    regions = perftap.Regions("page-faults:u")
    with regions("work"):
        assert descriptors() > before
    del regions
    assert descriptors() == before


def test_a_function_that_suspends_cannot_be_decorated():
    regions = perftap.Regions("page-faults:u")

    def generator():
        yield

    for function in [asyncio.sleep, generator]:
        with pytest.raises(TypeError, match="does not run its body"):
            regions("work")(function)


def test_regions_that_overlap_are_an_error():
    regions = perftap.Regions("page-faults:u")

    def task(name):
        with regions(name):
            yield

    tasks = [task("first"), task("second")]
    for each in tasks:
        next(each)
    for each in tasks:
        with pytest.raises(RuntimeError, match="overlap"):
            next(each)
