"""Tests compute in their own process and draw nothing, unless they are marked `workers` or `draws`."""

import pickle
from pathlib import Path

import pytest
import XRootD.client  # noqa: F401  It must load before TensorFlow, which some tests import themselves.
from hypothesis import settings
from threadpoolctl import threadpool_limits

from jqexp.report import write
from jqexp.workflow.workers import Workers

# As on a worker. With more threads than cores, small matrix products take ten times as long.
threadpool_limits(1)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def in_this_process(workers, jobs):
    """Each job still goes through a pickle, as it would on its way to a worker."""
    for job in jobs:
        function, arguments = pickle.loads(pickle.dumps((job.function, job.arguments)))
        function(*arguments)
        yield job


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Around the fixtures too, so a module's fixture follows the marks of its module."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("workers"):
            patch.setattr(Workers, "_locally", in_this_process)
        if not item.get_closest_marker("draws"):
            patch.setattr(write, "figures", lambda result, canvas: ())
            patch.setattr(write, "input_figures", lambda canvas: ())
        return (yield)


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the JEWEL reference samples are not beside this checkout")
    return folder
