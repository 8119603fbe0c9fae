import copy
import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.overrides import TorchFunctionMode

from afinn_torch import AFINN
from afinn_torch.network import Levels, Rule, Term


def formula(network, x):
    """The paper's fitness, by broadcasting in float64."""
    z = (x.double()[:, None, :] - network.centres) / network.widths
    return (-(z**2 * network.condition_mask).sum(2) / network.root).softmax(1)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def test_two_rules_written_by_hand():
    rules = [Rule({0: Term(0, 1), 1: Term(0, 2)}, [0.0]), Rule({0: Term(2, 1)}, [1.0])]
    network = AFINN.from_rules(rules, 2, root=1)
    first, second = torch.tensor([-0.25 - 1, -2.25]).exp()
    assert network(torch.tensor([0.5, 2.0])).item() == pytest.approx(second / (first + second))


def test_otherwise_fires_at_one_half():
    network = AFINN.from_rules([Rule({0: Term(3, 1)}, [6.0])], 1, otherwise=[0.0], root=1)
    assert network(torch.tensor([[3.0], [50.0]])).flatten().tolist() == pytest.approx([4, 0])


def test_the_default_root_is_a_quarter_of_the_features():
    assert AFINN(282, 3).root == 70.5


@given(st.integers(0, 1000), st.sampled_from([0, 10, 1000]), st.sampled_from([0.001, 0.1, 300]), st.integers(1, 40))
def test_fitness_matches_the_formula_at_any_scale(seed, offset, spread, n_features):
    x = offset + spread * torch.randn(30, n_features, generator=seeded(seed))
    network = AFINN.from_data(x, 7, generator=seeded(seed))
    with torch.autocast("cpu", torch.bfloat16):
        under_autocast = network.fitness(x)
    for fitness in (network.fitness(x), under_autocast):
        assert (fitness - formula(network, x)).abs().max() < 1e-4


def test_narrow_terms_far_from_their_mean():
    centres = [0.0, 1000.0, 1000.1]
    network = AFINN.from_rules([Rule({0: Term(c, 0.1)}, [c]) for c in centres], 1, root=1)
    x = torch.linspace(999.9, 1000.2, 20)[:, None]
    assert (network.fitness(x) - formula(network, x)).abs().max() < 1e-4


class RoundedProducts(TorchFunctionMode):
    """What TF32 does: float32 operands of a matrix product keep 10 bits."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ in ("addmm", "mm", "matmul", "__matmul__"):
            args = [(a.view(torch.int32) & -8192).view(a.dtype) if a.dtype == torch.float32 else a for a in args]
        return function(*args, **(kwargs or {}))


@torch.no_grad()
def test_fitness_under_emulated_tf32():
    x = 1000 + torch.randn(50, 9, generator=seeded())
    network = AFINN.from_data(x, 20, generator=seeded())
    network.raw_widths.fill_(-2.3)
    with RoundedProducts():
        fitness = network.fitness(x)
    assert (fitness - formula(network, x)).abs().max() < 1e-4


def test_gradients_equal_those_of_the_formula():
    x = torch.randn(40, 5, generator=seeded(), dtype=torch.float64, requires_grad=True)
    network = AFINN(5, 6, 3, generator=seeded()).double()
    leaves = [x, *network.parameters()]
    ours = torch.autograd.grad(network(x).square().sum(), leaves)
    theirs = torch.autograd.grad((formula(network, x) @ network.consequents).square().sum(), leaves)
    torch.testing.assert_close(ours, theirs)


def test_nothing_of_rows_x_rules_x_features_is_kept_for_backward():
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()) or t, lambda t: t):
        AFINN(50, 40)(torch.randn(300, 50))
    assert max(sizes) <= 300 * 50


def test_a_row_does_not_depend_on_its_batch():
    x = 300 + 100 * torch.randn(16, 4, generator=seeded())
    network = AFINN.from_data(x, 5, 2, generator=seeded())
    torch.testing.assert_close(network(x), torch.stack([network(row) for row in x]))
    torch.testing.assert_close(network(x.view(4, 4, 4)).view(16, 2), network(x))
    assert network(x[:0]).shape == (0, 2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_learns_in_a_plain_loop_behind_a_backbone(dtype):
    torch.manual_seed(0)
    x = torch.randn(200, 2, dtype=dtype)
    y = (x[:, 0] * x[:, 1] > 0).long()
    model = nn.Sequential(nn.Linear(2, 4), AFINN(4, 8, 2)).to(dtype)
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(150):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    assert model(x).dtype == dtype
    assert (model(x).argmax(1) == y).float().mean() > 0.95


def test_empty_slots_have_no_fitness_and_finite_gradients():
    network = AFINN(3, 4, generator=seeded())
    network.remove_rules([1])
    with torch.no_grad():
        network.raw_widths[1] = -torch.inf
    x = torch.randn(9, 3, generator=seeded())
    network(x).sum().backward()
    assert (network.fitness(x)[:, 1] == 0).all()
    assert all(p.grad.isfinite().all() for p in network.parameters())


def test_a_categorical_condition_is_crisp_and_unknown_levels_fail_it():
    network = AFINN.from_rules([Rule({0: Levels(frozenset({0, 2}))}, [3.0])], 1, otherwise=[0.0], root=1, levels={0: 3})
    assert network(torch.tensor([[0.0], [1], [2], [-1], [7]])).flatten().tolist() == pytest.approx([2, 0, 2, 0, 0])


def test_state_dict_and_copies_carry_the_structure():
    families = ["gaussian", "bell", "sigmoid"]
    network = AFINN(3, 5, 2, membership=families, generator=seeded())
    network.remove_rules([2])
    network.remove_conditions(torch.eye(5, 3, dtype=torch.bool))
    fresh = AFINN(3, 5, 2, membership=families)
    fresh.load_state_dict(network.state_dict())
    x = torch.randn(8, 3, generator=seeded())
    for twin in (fresh, copy.deepcopy(network), pickle.loads(pickle.dumps(network))):
        torch.testing.assert_close(twin(x), network(x))


def test_compiles_into_one_graph():
    network = AFINN(3, 5, 2, membership=["gaussian", "triangular", "bell"], generator=seeded())
    x = torch.randn(8, 3, generator=seeded())
    torch.testing.assert_close(torch.compile(network, backend="eager", fullgraph=True)(x), network(x))


def test_a_step_reads_no_value_back_from_the_device():
    """Meta tensors hold no values, so anything that would wait for a GPU fails on them."""
    network = AFINN(3, 5, 2, membership=["gaussian", "bell", "gaussian"], levels={2: 3}).to("meta")
    assert network(torch.empty(8, 3, device="meta")).shape == (8, 2)


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match="3 features"):
        AFINN(3, 2)(torch.zeros(5, 4))
    with pytest.raises(ValueError, match="width"):
        AFINN.from_rules([Rule({0: Term(0, 0), 1: Term(0, 1)}, [1.0])], 2)
