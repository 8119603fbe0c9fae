import subprocess
import sys

import pytest

from afinn_features.parallel import Workers, parallel_map
from afinn_torch.membership import MembershipFunction, base
from afinn_torch.membership.travelling import with_own_families


def test_a_family_that_no_worker_can_import_is_found_there_by_name():
    class Cauchy(MembershipFunction):
        name = "travelling-cauchy"

        def membership(self, z, shape):
            return 1 / (1 + z**2)

    def half_width(name):
        return base.find_family(name).half_range({})[1]

    found = parallel_map(with_own_families(half_width), [Cauchy.name] * 2, Workers(2))
    assert list(found) == pytest.approx([1, 1])


SCRIPT = """
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from afinn_torch import AFINNClassifier
from afinn_torch.membership import MembershipFunction

class Cauchy(MembershipFunction):
    name = "cauchy"

    def membership(self, z, shape):
        return 1 / (1 + z**2)

search = GridSearchCV(AFINNClassifier("cauchy"), {"max_rules": [3]}, cv=2, n_jobs=2, error_score="raise")
print(search.fit(*load_iris(return_X_y=True)).best_score_)
"""


def test_a_scripts_family_reaches_scikit_learns_workers():
    assert float(subprocess.check_output([sys.executable, "-c", SCRIPT])) > 0.85
