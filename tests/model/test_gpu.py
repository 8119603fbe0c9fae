import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback
from sklearn.datasets import load_wine

from afinn_torch import AFINN, AFINNClassifier
from afinn_torch.data.cases import Cases
from afinn_torch.data.layout import encode_table
from afinn_torch.objectives import Loss
from afinn_torch.rules.inference import Engine
from afinn_torch.training import Config
from afinn_torch.training.checkpoints import LatestCheckpoint
from afinn_torch.training.fit import Observers, fit_cases

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
FAMILIES = ["gaussian", "two_sided_gaussian", "bell", "triangular", "trapezoidal", "sigmoid"]
X, Y = load_wine(return_X_y=True)


@pytest.mark.parametrize("family", FAMILIES)
def test_fitness_equals_the_cpus_under_tf32_and_autocast(family, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    x = 1000 + torch.randn(64, 9)
    network = AFINN.from_data(x, 16, membership=family)
    expected = network.fitness(x)
    with torch.autocast("cuda"):
        assert (network.cuda().fitness(x.cuda()).cpu() - expected).abs().max() < 1e-4


@pytest.mark.parametrize("options", [*({"membership": family} for family in FAMILIES), {"config": "paper"}])
def test_each_family_and_recipe_trains(options):
    assert AFINNClassifier(accelerator="gpu", **options).fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) > 0.85


def test_a_step_never_waits_for_the_device():
    network = AFINN(4, 5, added=True).cuda()
    batch = Cases(torch.randn(8, 4).cuda(), torch.ones(8, 1).cuda(), torch.ones(8).cuda())
    loss = Loss.of(batch)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss(network, network(batch.inputs), batch).backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert network.raw_centres.grad.abs().sum() > 0


def test_rules_answer_for_a_tensor_on_the_gpu():
    rules = AFINNClassifier().fit(X, Y).rules_
    np.testing.assert_array_equal(rules.predict(torch.tensor(X).cuda()), rules.predict(X))


def test_resumes_and_then_loads_without_a_gpu(tmp_path):
    class Crash(Callback):
        def on_train_epoch_start(self, trainer, module):
            if trainer.current_epoch == 7:
                raise RuntimeError("crash")

    (layout, cases), config = encode_table(X, Y, classify=True), Config(trainer={"accelerator": "gpu"})
    checkpoint = tmp_path / "last.ckpt"
    with pytest.raises(RuntimeError, match="crash"):
        fit_cases(layout, cases, config, Observers(callbacks=[Crash(), LatestCheckpoint(checkpoint)]))
    model = fit_cases(layout, cases, config, Observers(resume_from=checkpoint)).model
    assert np.mean(Engine(model).scores(layout, cases).argmax(1) == Y) > 0.95

    rules = AFINNClassifier(accelerator="gpu").fit(X, Y).rules_
    rules.save(tmp_path / "rules.json")
    command = [sys.executable, "-m", "afinn_torch.cli", "rules", tmp_path]
    assert str(rules) in subprocess.check_output(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, text=True)
