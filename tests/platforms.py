import os

import pytest

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, pipes, links, file times or limits")
