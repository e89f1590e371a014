from dataclasses import replace

import pytest

from smoothbayes.stages.resources import group_of, request


@pytest.fixture
def plan_for(project):
    def plan(neurons, hours, overrides=None):
        made = project.plan(overrides, redo=["deconvolve"]).plan("spikes")
        ingest = made.settled["ingest"]
        size = {"neurons": neurons, "observed_s": 3600 * hours, "activity_mb": neurons * hours / 7}
        settled = {"ingest": replace(ingest, figures=ingest.figures | size)}
        return replace(made, settled=settled)

    return plan


@pytest.mark.parametrize("job", ["lagged.deconvolve", "lagged.fit.0", "synaptic.fit.0"])
def test_a_larger_recording_asks_for_more_of_everything(plan_for, job):
    small, large = request(plan_for(20, 0.2), job), request(plan_for(2000, 3), job)
    assert small.threads == 1 < large.threads <= 8
    assert large.mem_mb > 3 * small.mem_mb
    assert large.runtime > small.runtime


def test_a_retry_doubles_memory_and_time(plan_for):
    first, second = (request(plan_for(700, 2), "lagged.fit.0", attempt) for attempt in (1, 2))
    assert second.mem_mb == pytest.approx(2 * first.mem_mb, abs=1)
    assert second.runtime == pytest.approx(2 * first.runtime, abs=1)


def test_only_small_undivided_sessions_are_grouped(plan_for):
    assert group_of(plan_for(8, 1))
    assert not group_of(plan_for(8, 1, {"workflow.group_below_mb": 0.01}))
    assert not group_of(plan_for(8, 1, {"workflow.fit_jobs": 2}))
