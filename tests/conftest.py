import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which are not part of the repository."""
    folder = os.environ.get("SMOOTHBAYES_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SMOOTHBAYES_TEST_DATA does not name a folder of real recordings")
    return Path(folder).resolve()
