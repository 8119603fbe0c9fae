"""Both recipes train in an ordinary Lightning loop, with whatever a user adds to it."""

from functools import partial

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback, callbacks
from sklearn.datasets import load_breast_cancer

from afinn_features.errors import InputError
from afinn_torch import AFINN, AFINNClassifier, AFINNRegressor

X, Y = load_breast_cancer(return_X_y=True)
X = X[:, 20:]
each_recipe = pytest.mark.parametrize("config", [None, "paper"])


class Watch(Callback):
    def __init__(self):
        self.norms, self.types, self.losses = [], set(), []

    def on_train_start(self, trainer, module):
        self.trainer = trainer
        module.network.register_forward_hook(lambda _, inputs, outputs: self.types.add(outputs.dtype))

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        self.losses.append(float(outputs["loss"]))
        self.norms.append(float(torch.cat([p.grad.flatten() for p in module.parameters()]).norm()))


def fit(config, *extra, **options):
    watch = Watch()
    model = AFINNClassifier(config=config, callbacks=[watch, *extra], **options).fit(X[::2], Y[::2])
    assert model.score(X[1::2], Y[1::2]) > 0.88
    return model.rules_, watch


@each_recipe
def test_every_step_calls_the_network_and_returns_the_loss_under_a_scheduler(config, monkeypatch):
    calls, forward = [], AFINN.forward
    monkeypatch.setattr(AFINN, "forward", lambda self, x: calls.append(torch.is_grad_enabled()) or forward(self, x))
    monitor = callbacks.LearningRateMonitor("step")
    _, watch = fit(config, monitor)
    assert sum(calls) >= len(watch.losses) == watch.trainer.global_step >= 10
    assert watch.losses[-1] < watch.losses[0]
    rates = next(iter(monitor.lrs.values()))
    assert rates[-1] < rates[0] / 2


@each_recipe
@pytest.mark.parametrize("name", ["train/loss", "val/loss"])
def test_early_stopping_still_gives_rules_inside_their_budget(config, name):
    rules, watch = fit(config, callbacks.EarlyStopping(name, min_delta=9, patience=1), max_rules=6, max_conditions=2)
    assert watch.trainer.current_epoch == 2
    assert len(rules) <= 6
    assert max(len(rule.conditions) for rule in rules.model.rules) <= 2


@each_recipe
@pytest.mark.parametrize(("name", "mode"), [("train/loss", "min"), ("val/auc", "max"), ("size/conditions", "max")])
def test_the_best_checkpoint_has_the_final_structure(config, name, mode, tmp_path):
    best = callbacks.ModelCheckpoint(tmp_path, monitor=name, mode=mode)
    rules, _ = fit(config, best)
    assert [str(path) for path in tmp_path.iterdir()] == [best.best_model_path]
    assert torch.load(best.best_model_path)["state_dict"]["network.condition_mask"].sum() == rules.n_conditions


@each_recipe
def test_gradients_are_clipped_and_accumulated(config):
    free, clipped = (max(fit(config, trainer={"gradient_clip_val": most})[1].norms) for most in (None, 1e-3))
    assert clipped <= 1.001e-3 < free
    _, watch = fit(config, optimizer=partial(torch.optim.Adam, lr=0.01), trainer={"accumulate_grad_batches": 2})
    assert len(watch.losses) == 2 * watch.trainer.global_step


@each_recipe
@pytest.mark.parametrize(("precision", "dtype"), [("bf16-mixed", torch.bfloat16), ("64-true", torch.float64)])
def test_other_precisions(config, precision, dtype):
    assert dtype in fit(config, trainer={"precision": precision})[1].types


@each_recipe
@pytest.mark.skipif(not hasattr(callbacks, "WeightAveraging"), reason="this Lightning has no WeightAveraging")
def test_weight_averaging(config):
    averaging = callbacks.WeightAveraging()
    trained, mean = fit(config, averaging)[1].trainer.lightning_module, averaging._average_model
    assert mean.n_averaged > 1
    assert mean.module.network.rules() == trained.network.rules() != {}


@each_recipe
def test_deterministic_trains_and_is_undone(config):
    assert fit(config, trainer={"deterministic": True})[0] == fit(config)[0]
    assert not torch.are_deterministic_algorithms_enabled()


def test_lightnings_warning_about_a_users_setting_reaches_the_user():
    with pytest.warns(UserWarning, match="log_every_n_steps"):
        fit(None, callbacks.LearningRateMonitor(), trainer={"log_every_n_steps": 500})


@pytest.mark.parametrize("environment", [{"SLURM_PROCID": "1"}, {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "job"}])
def test_a_job_schedulers_variables_change_nothing(environment, monkeypatch):
    expected = fit(None)[0]
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert fit(None)[0] == expected


def pinball(outputs, targets):
    return torch.maximum(0.9 * (targets - outputs), 0.1 * (outputs - targets))


def few_points(network):
    return 0.1 * network.points[:-1].square().sum()


def test_a_users_loss_is_what_is_minimised():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(1500, 2))
    y = 2 * inputs[:, 0] + random.normal(size=1500)
    model = AFINNRegressor(loss=pinball).fit(inputs, y)
    assert (y < model.predict(inputs)).mean() == pytest.approx(0.9, abs=0.03)
    assert np.corrcoef(model.predict(inputs), inputs[:, 0])[0, 1] > 0.95
    with pytest.raises(InputError, match="each row"):
        AFINNRegressor(loss=torch.nn.functional.l1_loss).fit(inputs, y)


def test_a_penalty_and_an_optimiser_from_yaml(tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "few_points", few_points, raising=False)
    (path := tmp_path / "mine.yaml").write_text(
        "penalty: torch.few_points\noptimizer: {class_path: torch.optim.SGD, init_args: {lr: 0.5}}\n"
    )
    watch = Watch()
    rules = AFINNClassifier(config=path, callbacks=[watch]).fit(X, Y).rules_
    assert isinstance(watch.trainer.optimizers[0], torch.optim.SGD)
    assert 0 < np.abs(rules.model.consequents[:-1]).max() < np.abs(fit(None)[0].model.consequents[:-1]).max() / 2


def test_an_argument_equal_to_its_usual_value_still_overrides_the_config():
    rules, _ = fit("paper", max_conditions=4)
    assert max(len(rule.conditions) for rule in rules.model.rules) == 4
