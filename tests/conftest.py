import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real images and tables."""
    if "AFINN_DATA" not in os.environ:
        pytest.skip("set AFINN_DATA to the folder of real images and tables")
    return Path(os.environ["AFINN_DATA"])
