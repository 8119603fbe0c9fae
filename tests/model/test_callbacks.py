import numpy as np
import pytest
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from afinn_torch import AFINN, RuleBase
from afinn_torch.callbacks import InputPruning, RuleCreation, RuleMerging, RulePruning, Sample, SelfOrganisingCreation
from afinn_torch.callbacks.evidence import Standing
from afinn_torch.network import Rule, Term
from afinn_torch.objectives import CrossEntropy, SquaredError

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")
INPUTS = torch.randn(400, 3, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def sample_of(targets, inputs=INPUTS, objective=None):
    return Sample(inputs, targets.float()[None], torch.ones(len(inputs)), objective or SquaredError())


@torch.no_grad()
def edited(callback, network, sample, step=0):
    callback.edit(network, sample, step)
    return list(network.rules().values())


class Mine(LightningModule):
    def __init__(self, head, loss):
        super().__init__()
        self.backbone, self.head, self.loss = nn.Linear(3, 4), head, loss

    def training_step(self, batch, batch_idx):
        return self.loss(self.head(self.backbone(batch[0])), batch[1])

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 0.05)


def train(module, targets, callbacks, **limits):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "accelerator": "cpu"}
    trainer = Trainer(callbacks=callbacks, enable_model_summary=False, **quiet, **limits)
    trainer.fit(module, DataLoader(TensorDataset(INPUTS, targets), batch_size=100))
    return module.backbone(INPUTS).detach()


def test_creation_and_pruning_in_a_users_module_behind_a_backbone():
    labels = (INPUTS[:, 0] + INPUTS[:, 1] > 0).long()
    module = Mine(AFINN.empty(4, 10, 2), nn.functional.cross_entropy)
    features = train(module, labels, [RuleCreation(3), RulePruning(max_rules=4, max_conditions=2)], max_epochs=20)
    rules = RuleBase.from_network(module.head, features, labels, link="softmax")
    assert 0 < len(rules) <= 4
    assert module.head.condition_mask.sum(1).max() <= 2
    assert (rules.predict(features) == labels.numpy()).mean() > 0.95
    np.testing.assert_allclose(rules.predict_proba(features), module.head(features).softmax(1).detach(), atol=1e-5)
    assert not module.head._forward_pre_hooks


def test_a_dense_layer_is_cut_to_budget_however_early_training_ends():
    module = Mine(AFINN(4, 12), nn.functional.mse_loss)
    targets = 5 * INPUTS[:, :1]
    features = train(module, targets, [RuleCreation(), RulePruning(3, 1)], max_epochs=50, max_steps=6)
    assert module.head.condition_mask.sum(1).max() == 1
    assert module.head.rule_mask.sum() <= 3
    back = RuleBase.from_network(module.head, features, targets).to_network()
    torch.testing.assert_close(back(features), module.head(features), atol=1e-4, rtol=1e-4)


def test_a_slot_that_is_filled_starts_without_momentum():
    class Check(Callback):
        def on_train_epoch_end(self, trainer, module):
            trainer.optimizers[0].state[module.head.consequents]["exp_avg"].fill_(1)

        def on_train_epoch_start(self, trainer, module):
            if trainer.current_epoch == 1:
                self.moments = trainer.optimizers[0].state[module.head.consequents]["exp_avg"].flatten().tolist()

    check = Check()
    module = Mine(AFINN.empty(4, 4), nn.functional.mse_loss)
    train(module, INPUTS[:, :1], [RuleCreation(times=[0], waves=2), check], max_epochs=2)
    assert check.moments == [0, 0, 1, 1, 1]


def test_a_rule_is_created_where_the_model_is_wrong():
    corner = (INPUTS[:, 0] > 0.5) & (INPUTS[:, 2] < 0)
    network = AFINN.empty(3, 1)
    network.consequents.data[-1] = corner.float().mean().logit()
    (rule,) = edited(RuleCreation(2), network, sample_of(corner, objective=CrossEntropy()))
    assert rule.conditions[0].centre > 0.5 > 0 > rule.conditions[2].centre
    assert rule.consequent[0] > 0


@torch.no_grad()
def test_a_rules_worth_is_the_loss_that_removing_it_adds():
    network = AFINN(3, 4, root=1, otherwise=True)
    network.consequents *= 20
    sample = sample_of(INPUTS[:, 0] > 0, objective=CrossEntropy())

    def loss():
        return nn.functional.binary_cross_entropy_with_logits(network(INPUTS).T, sample.targets, reduction="sum")

    worth, before = Standing(network, sample).cost_of(torch.tensor([2]), torch.zeros(1, 400)), loss()
    network.remove_rules([2])
    assert worth.item() == pytest.approx(float(loss() - before), abs=1e-2)


def test_pruning_removes_an_idle_rule_and_a_condition_that_always_holds():
    rules = [Rule({0: Term(2, 1.5), 1: Term(0, 50)}, [4.0]), Rule({2: Term(9, 1)}, [1.0])]
    network = AFINN.from_rules(rules, 3, otherwise=[0.0], root=1)
    sample = sample_of(network(INPUTS).detach()[:, 0] + torch.randn(400) / 10)
    assert [list(rule.conditions) for rule in edited(RulePruning(), network, sample, step=7)] == [[0]]


def test_twins_merge_to_their_mean_but_opposites_do_not():
    terms = [(1.0, 0.9), (1.02, 1.0), (1.01, 0.0), (-2, 1.0)]
    network = AFINN.from_rules([Rule({0: Term(c, 1)}, [w]) for c, w in terms], 3, root=1)
    rules = edited(RuleMerging(), network, sample_of(INPUTS[:, 0]))
    assert [rule.consequent[0] for rule in rules] == pytest.approx([0.95, 0, 1], abs=0.01)
    assert rules[0].conditions[0].centre == pytest.approx(1.01, abs=0.001)


def test_an_input_on_which_all_rules_agree_is_dropped():
    network = AFINN.from_rules([Rule({0: Term(c, 1), 1: Term(0.3, 1)}, [c]) for c in (-1, 1)], 3)
    assert [list(rule.conditions) for rule in edited(InputPruning(), network, sample_of(INPUTS[:, 0]))] == [[0], [0]]


def test_self_organising_creation_makes_a_rule_for_each_cluster_and_class():
    centres, labels = torch.tensor([[0.0, 0], [10, 10], [10, 10]]), torch.tensor([0, 0, 1])
    inputs = centres.repeat(50, 1) + torch.randn(150, 2) / 5
    rules = edited(
        SelfOrganisingCreation(0.2), AFINN.empty(2, 9, otherwise=False), sample_of(labels.repeat(50), inputs)
    )
    assert [rule.consequent for rule in rules] == [[0], [0], [1]]
    for k, rule in enumerate(rules):
        assert rule.conditions[1].centre == pytest.approx(inputs[k::3, 1].mean().item(), abs=1e-4)
        assert rule.conditions[1].width == pytest.approx(0.25 * np.ptp(inputs[:, 1].numpy()), rel=1e-4)
