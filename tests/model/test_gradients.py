"""The written-out gradient against autograd."""

import pytest
import torch
from torch.nn import functional

from afinn_torch import AFINN
from afinn_torch.objectives import CrossEntropy, SquaredError
from afinn_torch.training.datamodule import Rows, TableData
from afinn_torch.training.gradients import READING_SHARPNESS, DenseGradient, ShortRuleGradient


def readers_loss(network, batch):
    logs = network.log_memberships(batch.inputs).float()
    holds = torch.sigmoid(READING_SHARPNESS * (logs - torch.tensor(0.5).log()))
    owners, features = network.condition_mask.nonzero().T
    holds = torch.where(features[:, None] == 3, logs.exp(), holds)  # a set of levels is crisp already
    applies = torch.stack([holds[owners == slot].prod(0) for slot in owners.unique()])
    summed = applies.T @ network.consequents[owners.unique()] + (1 - applies).prod(0)[:, None] * network.consequents[-1]
    answer = CrossEntropy().predict(10 * network(batch.inputs).detach().T)
    return CrossEntropy().losses(summed.T, answer) @ batch.weights


@pytest.mark.parametrize("membership", ["gaussian", "bell", ["sigmoid", "gaussian", "trapezoidal", "gaussian"]])
@pytest.mark.parametrize(
    ("objective", "n_outputs", "reading"),
    [(SquaredError(3.0), 2, 0), (CrossEntropy(), 1, 0), (CrossEntropy(), 1, 0.7), (CrossEntropy(), 3, 0.7)],
)
def test_equals_autograd(membership, objective, n_outputs, reading):
    torch.manual_seed(0)
    network = AFINN(4, 5, n_outputs, membership=membership, root=1, otherwise=True, levels={3: 3})
    network.consequents.data *= 20
    network.remove_conditions(torch.eye(5, 4, dtype=torch.bool))
    network.remove_rules([2])
    network.set_conditions({(0, 3): frozenset({0, 2})})
    inputs = torch.cat([torch.randn(50, 3), torch.randint(3, (50, 1))], 1)
    targets = functional.one_hot(torch.randint(3, (50,))).T[:n_outputs].float()
    batch = Rows(inputs, targets, torch.rand(50) / 25)

    DenseGradient(network, objective).write(batch, 0)
    (reading * readers_loss(network, batch)).backward()
    expected = [parameter.grad for parameter in network.parameters()]
    with torch.no_grad():
        ShortRuleGradient(network, objective).write(batch, reading)
    torch.testing.assert_close([parameter.grad for parameter in network.parameters()], expected, atol=1e-4, rtol=1e-3)


def test_the_deck_repeats_rare_rows_and_keeps_each_rows_weight():
    rows = Rows(torch.arange(100.0)[:, None], torch.zeros(1, 100), torch.linspace(1, 2, 100))
    deck = TableData(rows, torch.where(torch.arange(100) < 5, 9.0, 1.0), 16, 10, seed=0).deck
    ids = deck.inputs[:, 0].long()
    assert (ids == 0).sum() > 3
    torch.testing.assert_close(torch.zeros(100).index_add(0, ids, deck.weights), rows.weights)
