"""The layer with added rules, against its formula."""

import math

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from afinn_torch import AFINN
from afinn_torch.data.cases import Cases
from afinn_torch.fitting import newton
from afinn_torch.membership import find_family
from afinn_torch.network import Levels, Rule, Span, Term
from afinn_torch.network.records import IS_BLANK, IS_NOT_BLANK
from afinn_torch.objectives import CrossEntropy, Loss, SquaredError

NAN = math.nan
FAMILIES = ["gaussian", "two_sided_gaussian", "bell", "triangular", "trapezoidal", "sigmoid"]


def degrees(condition, values, **options):
    network = AFINN.from_rules([Rule({0: condition}, [1.0])], 1, base=[0.0], dtype=torch.float64, **options)
    return network(torch.tensor(values, dtype=torch.float64)[:, None])[:, 0].tolist()


def test_the_output_is_the_base_plus_firing_times_points():
    rules = [Rule({0: Term(2, 1, side="above"), 1: Term(0, 2)}, [3.0]), Rule({0: Term(0, 1, side="below")}, [-1.0])]
    network = AFINN.from_rules(rules, 2, base=[0.5])
    first, second = math.exp(-2.25 - 1), math.exp(-0.25)
    assert network(torch.tensor([0.5, 2.0])).item() == pytest.approx(0.5 + 3 * first - second)
    assert network.fitness(torch.tensor([0.5, 2.0])).tolist() == pytest.approx([first, second, 1])


@pytest.mark.parametrize("name", FAMILIES)
def test_an_open_term_is_half_true_midway_and_close_to_a_straight_line(name):
    values = torch.linspace(0, 40, 81).tolist()
    for start, full in ((10, 30), (30, 10)):
        found = degrees(Term.ramp(find_family(name), start, full), values, membership=name)
        line = [min(max((value - start) / (full - start), 0), 1) for value in values]
        assert found == pytest.approx(line, abs=0.15)
        assert found[40] == pytest.approx(0.5)
        assert found == sorted(found, reverse=start > full)
    assert degrees(Term.ramp(find_family(name), 10, 30), [1e12, -1e12], membership=name) == pytest.approx([1, 0])


def test_blanks_and_yes_or_no_conditions():
    assert degrees(Term(0, 1, side="above", blank=0.3), [NAN, 5]) == pytest.approx([0.3, 1])
    assert degrees(Span(low=1), [0.999, 1, NAN]) == [0, 1, 0]
    assert degrees(Span(low=1, strict=True, blank=1), [1, 1.001, NAN]) == [0, 1, 1]
    assert (degrees(IS_BLANK, [NAN, 0]), degrees(IS_NOT_BLANK, [NAN, 0])) == ([1, 0], [0, 1])
    codes = [0, 1, 2, -1, 9, NAN]
    assert degrees(Levels(frozenset({0, 2}), 0.5), codes, levels={0: 3}) == [1, 0, 1, 0, 0, 0.5]
    assert degrees(Levels(frozenset({-1, 1})), codes, levels={0: 3}) == [0, 1, 0, 1, 1, 0]


def mixed(n_outputs, family="gaussian"):
    generator = torch.Generator().manual_seed(0)
    points = torch.randn(3, n_outputs, generator=generator).tolist()
    rules = [
        Rule({0: Term(1, 1, side="above", blank=0.4), 1: Term(0, 2, blank=0.5)}, points[0]),
        Rule({1: Term(-1, 1.5, side="below", blank=0.5), 2: Levels(frozenset({1}))}, points[1]),
        Rule({0: Span(low=0, blank=0.6)}, points[2]),
    ]
    network = AFINN.from_rules(rules, 3, base=[0.1] * n_outputs, membership=family, levels={2: 2}, dtype=torch.float64)
    x = torch.randn(60, 3, generator=generator, dtype=torch.float64)
    x[:, 2], x[::5, 0] = (x[:, 2] > 0).double(), NAN
    return network, x


@pytest.mark.parametrize("name", FAMILIES)
def test_gradcheck_with_blanks(name):
    network, x = mixed(2, name)
    values = dict(network.named_parameters())

    def outputs(*parameters):
        return torch.func.functional_call(network, dict(zip(values, parameters, strict=True)), x)

    assert torch.autograd.gradcheck(outputs, tuple(values.values()), fast_mode=True)


@pytest.mark.parametrize(("n_outputs", "objective"), [(1, CrossEntropy()), (3, CrossEntropy()), (2, SquaredError())])
def test_newtons_curvature_is_the_hessian_where_the_model_is_right(n_outputs, objective):
    """With no residual, the Gauss-Newton matrix is exact."""
    network, x = mixed(n_outputs)
    with torch.no_grad():
        network.raw_widths += 0.2
        cases = Cases(x, objective.mean(network(x)), torch.ones(60, dtype=torch.float64))
        loss = Loss.of(cases, objective, strength=0.0)
        places, curvature = newton._curvature(network, cases, loss, network(x), True)
    names = ["consequents", "raw_centres", "raw_widths", "raw_blanks"]
    parts = [getattr(network, name) for name in names]

    def total(flat):
        values = zip(names, flat.split([part.numel() for part in parts]), parts, strict=True)
        outputs = torch.func.functional_call(network, {name: own.view_as(part) for name, own, part in values}, x)
        return objective(outputs, cases.targets).sum()

    hessian = torch.autograd.functional.hessian(total, torch.cat([part.detach().flatten() for part in parts]))
    torch.testing.assert_close(curvature, hessian[places][:, places])
    assert hessian.diagonal().count_nonzero() == curvature.diagonal().count_nonzero()


def test_no_optimiser_moves_a_given_rule_or_takes_points_past_their_limits():
    network, x = mixed(1, "bell")
    network.give_rule(0, network.rules()[0], with_points=True)
    network.point_limits[0, 1] = 0
    before = network.rules()[0]
    optimizer = torch.optim.AdamW(network.parameters(), 0.5, weight_decay=0.5)
    for _ in range(10):
        optimizer.zero_grad()
        network(x).sum().backward()
        optimizer.step()
    assert network.rules()[0] == before
    assert network.rules()[1].consequent == [0]


def test_it_compiles_whole_and_waits_for_no_device():
    network, x = mixed(2)
    torch.testing.assert_close(torch.compile(network, backend="eager", fullgraph=True)(x), network(x))
    assert network.to("meta")(x.to("meta")).shape == (60, 2)


def test_a_fit_uses_no_operation_that_apple_gpus_lack():
    from sklearn.datasets import load_iris

    from afinn_torch import AFINNClassifier

    class Names(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.add(function.overloadpacket.__name__)
            return function(*args, **(kwargs or {}))

    seen = set()
    with Names():
        for config in (None, "paper"):
            AFINNClassifier(config=config, trainer={"max_epochs": 2, "gradient_clip_val": 1}).fit(
                *load_iris(return_X_y=True)
            )
    assert "index_add" in seen
    assert not seen & {"take", "put", "put_"}
