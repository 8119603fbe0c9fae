"""What a run logs once an epoch beside its losses: figures of merit, and the size of the rule base."""

from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor

from afinn_torch.data.cases import Cases
from afinn_torch.metrics import auc, regression_figures, sensitivity, specificity
from afinn_torch.training.module import RuleLearner

_SCORED_ROWS = 3000


class Curves(Callback):
    """Logs train/, val/ and size/ figures, and keeps a row of all figures for each epoch in the module's `history`."""

    def __init__(self, classify: bool) -> None:
        self.classify = classify

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        pl_module.log_dict(self._figures(pl_module, "val", outputs, batch), batch_size=batch.size, sync_dist=True)

    @torch.no_grad()
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, RuleLearner)
        network, sample = pl_module.network, pl_module.rule_sample.take(slice(_SCORED_ROWS))
        sizes = {"size/rules": float(network.rule_mask.sum()), "size/conditions": float(network.condition_mask.sum())}
        pl_module.log_dict(sizes | self._figures(pl_module, "train", network(sample.inputs), sample), sync_dist=True)
        figures = {name: float(value) for name, value in trainer.callback_metrics.items()}
        pl_module.history.append({"epoch": trainer.current_epoch + 1, **figures})

    def _figures(self, learner: LightningModule, part: str, outputs: Tensor, cases: Cases) -> dict[str, float]:
        """With several classes, each is scored against the rest and the results are averaged."""
        assert isinstance(learner, RuleLearner)
        expected = learner.rule_loss.objective.mean(outputs.float())
        scores, targets, weights = (part.cpu().double().numpy() for part in (expected, *cases.outcomes()))
        if not self.classify:
            by_output = [
                {"r2": regression_figures(*pair, weights)["r2"]} for pair in zip(targets.T, scores.T, strict=True)
            ]
        else:
            called = scores >= (0.5 if scores.shape[1] == 1 else scores.max(1, keepdims=True))
            by_output = [
                {
                    "auc": auc(truth, score, weights),
                    "sensitivity": sensitivity(truth, own, weights),
                    "specificity": specificity(truth, own, weights),
                }
                for truth, score, own in zip(targets.T == 1, scores.T, called.T, strict=True)
            ]
        defined = [figures for figures in by_output if np.isfinite(list(figures.values())).all()]
        return {
            f"{part}/{name}": float(np.mean([own[name] for own in defined])) for name in (defined[0] if defined else ())
        }
