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
