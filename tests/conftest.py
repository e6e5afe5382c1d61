from pathlib import Path

import pytest
import XRootD.client  # noqa: F401  It must load before TensorFlow, which some tests import themselves.
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the JEWEL reference samples are not beside this checkout")
    return folder
