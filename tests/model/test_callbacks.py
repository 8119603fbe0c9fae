import numpy as np
import pytest
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch import callbacks as stock
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from afinn_torch import AFINN, RuleBase
from afinn_torch.callbacks import (
    InputPruning,
    RuleCreation,
    RuleLogging,
    RuleMerging,
    RulePruning,
    SelfOrganisingCreation,
)
from afinn_torch.data.cases import Cases
from afinn_torch.fitting.exchange import Pool, Selection
from afinn_torch.network import Rule, Span, Term

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")
INPUTS = torch.randn(400, 3, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def sample_of(targets, inputs=INPUTS):
    return Cases(inputs, targets.float()[:, None], torch.ones(len(inputs)))


@torch.no_grad()
def edited(callback, network, sample, step=0):
    callback.edit(network, sample, step)
    return list(network.rules().values())


class Mine(LightningModule):
    def __init__(self, head, loss):
        super().__init__()
        self.backbone, self.head, self.loss = nn.Linear(3, 4), head, loss

    def training_step(self, batch, batch_idx):
        loss = self.loss(self.head(self.backbone(batch[0])), batch[1])
        self.log("loss", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 0.05)


def train(module, targets, callbacks, **limits):
    saves = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
    quiet = {"logger": False, "enable_checkpointing": saves, "enable_progress_bar": False, "accelerator": "cpu"}
    trainer = Trainer(callbacks=callbacks, enable_model_summary=False, **quiet | limits)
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
    features = train(module, targets, [RulePruning(3, 1)], max_epochs=50, max_steps=6)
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
    train(module, INPUTS[:, :1], [RuleCreation(1, price=10, times=[0]), check], max_epochs=2)
    assert check.moments == [*(~module.head.rule_mask).tolist(), 1]
    assert 0 < sum(check.moments[:-1]) < 4


def test_a_rule_is_created_where_the_model_is_wrong():
    corner = (INPUTS[:, 0] > 0.5) & (INPUTS[:, 2] < 0)
    (rule,) = edited(RuleCreation(2), AFINN.empty(3, 1), sample_of(corner), step=5)
    assert {i: term.side for i, term in rule.conditions.items()} == {0: "above", 2: "below"}
    assert rule.conditions[0].half_range(AFINN(1, 1).families[0])[0] == pytest.approx(0.5, abs=0.3)
    assert rule.consequent[0] > 3


def test_each_move_gains_what_least_squares_says():
    random = np.random.default_rng(0)
    design = np.c_[np.ones(50), random.random((50, 6))]
    y = design @ [0, 3, 2, 0, 1, 2, 4] + random.normal(size=50) / 9

    def loss(columns):
        return np.linalg.lstsq(design[:, columns], y)[1][0] / 2

    pool = Pool(np.ones((1, 7)), np.zeros(7), 0.0, 1, 6, np.eye(7, dtype=bool), lambda points: 0.0)
    empty = Selection(pool, [design.T @ design], (design.T @ y)[None], np.zeros((1, 7), bool))
    gains = empty.toggled(np.arange(7)[None] < 3).moves()
    now = loss([0, 1, 2])
    assert [gains[2, 6], gains[0, 6], gains[1, 0]] == pytest.approx(
        [now - loss(own) for own in ([0, 1, 2, 6], [0, 2, 6], [0, 1])]
    )


def test_pruning_removes_an_idle_rule_and_an_idle_condition():
    above = Term(1, 1, side="above")
    rules = [Rule({0: above, 1: Term(0, 50)}, [4.0]), Rule({2: above}, [0.01])]
    network = AFINN.from_rules(rules, 3, base=[0.0])
    sample = sample_of(network(INPUTS).detach()[:, 0] + torch.randn(400) / 2)
    assert [list(rule.conditions) for rule in edited(RulePruning(price=2), network, sample)] == [[0]]


def test_pruning_removes_a_rule_that_its_cases_oppose_however_much_it_gains():
    inputs = torch.stack([INPUTS[:, 0], INPUTS[:, 0] + INPUTS[:, 1] / 2], 1)
    above = Term(1, 1, side="above")
    network = AFINN.from_rules([Rule({0: above}, [4.0]), Rule({1: above}, [-2.0])], 2, base=[0.0])
    sample = sample_of(network(inputs).detach()[:, 0], inputs)
    assert [list(rule.conditions) for rule in edited(RulePruning(), network, sample)] == [[0]]


def test_an_added_rule_and_its_opposite_merge_and_keep_the_outputs():
    network = AFINN.from_rules([Rule({0: Span(low=0)}, [2.0]), Rule({0: Span(high=0)}, [-1.0])], 3, base=[0.5])
    before = network(INPUTS).detach()
    assert len(edited(RuleMerging(), network, sample_of(before[:, 0]))) == 1
    torch.testing.assert_close(network(INPUTS), before)


@pytest.mark.parametrize("stops_early", [False, True])
def test_a_best_checkpoint_is_never_from_before_the_structure_was_final(stops_early, tmp_path, recwarn):
    module, best = Mine(AFINN.empty(4, 10), nn.functional.mse_loss), ModelCheckpoint(tmp_path, monitor="loss")
    stopping = [EarlyStopping("loss", min_delta=9, patience=3)] * stops_early
    train(module, INPUTS[:, :1] * INPUTS[:, 1:2], [RuleCreation(), RulePruning(2, 1), best, *stopping], max_epochs=10)
    assert 0 < torch.load(best.best_model_path)["state_dict"]["head.condition_mask"].sum() <= 2
    assert any("before the rules' structure was final" in str(each.message) for each in recwarn) == stops_early


@pytest.mark.skipif(not hasattr(stock, "WeightAveraging"), reason="this Lightning has no WeightAveraging")
def test_weights_are_averaged_only_over_one_structure():
    module, labels = Mine(AFINN.empty(4, 6, 2), nn.functional.cross_entropy), (INPUTS[:, 0] > 0).long()
    averaging = stock.WeightAveraging()
    features = train(module, labels, [averaging, RuleCreation(times=[0.5])], max_epochs=6)
    assert (module.head(features).argmax(1) == labels).float().mean() > 0.9
    assert averaging._average_model.n_averaged == 3 * 4


def test_tensorboard_shows_the_rules_and_their_terms(tmp_path):
    module, logger = Mine(AFINN.empty(4, 6, 2), nn.functional.cross_entropy), TensorBoardLogger(tmp_path)
    names = ["size", "tone", "edge", "hue"]
    train(module, (INPUTS[:, 0] > 0).long(), [RuleCreation(), RuleLogging(names)], max_epochs=3, logger=logger)
    events = EventAccumulator(logger.log_dir).Reload()
    text = events.Tensors("rules/text_summary")[-1].tensor_proto.string_val[0].decode()
    assert text.count("IF ") == module.head.rule_mask.sum() > 0
    assert any(f"IF {name} " in text for name in names)
    assert events.Tags()["images"] == ["membership functions"]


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
    rules = edited(SelfOrganisingCreation(0.2), AFINN.empty(2, 9, added=False), sample_of(labels.repeat(50), inputs))
    assert [rule.consequent for rule in rules] == [[0], [0], [1]]
    for k, rule in enumerate(rules):
        assert rule.conditions[1].centre == pytest.approx(inputs[k::3, 1].mean().item(), abs=1e-4)
        assert rule.conditions[1].width == pytest.approx(0.25 * np.ptp(inputs[:, 1].numpy()), rel=1e-4)
