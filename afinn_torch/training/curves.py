"""What a run logs once an epoch: losses, figures of merit, the size of the rule base and pictures of its terms."""

from collections.abc import Sequence

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from afinn_torch.callbacks import Sample
from afinn_torch.callbacks.evidence import Standing
from afinn_torch.network import AFINN
from afinn_torch.training.datamodule import Rows
from afinn_torch.training.module import RuleLearner

PICTURED_INPUTS = 9
PICTURE_EVERY = 10  # epochs


class Curves(Callback):
    """Logs figures on the training sample, and on `held_out` rows if there are any."""

    def __init__(self, names: Sequence[str], classify: bool, held_out: Rows | None) -> None:
        self.names, self.classify, self.held_out = names, classify, held_out

    @torch.no_grad()
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, RuleLearner)
        network, epoch = pl_module.network, trainer.current_epoch
        samples = {"train": pl_module.rule_sample}
        if self.held_out is not None:
            samples["held_out"] = Sample(*self.held_out, pl_module.rule_sample.objective).to(pl_module.device)
        figures = {"size/rules": float(network.rule_mask.sum()), "size/conditions": float(network.condition_mask.sum())}
        for part, sample in samples.items():
            figures |= {f"{part}/{name}": value for name, value in self._figures(network, sample).items()}
        pl_module.history.append({"epoch": epoch + 1, **figures})
        for logger in trainer.loggers:
            logger.log_metrics(figures, step=epoch)
            pictured = (epoch + 1) % PICTURE_EVERY == 0 or epoch + 1 == trainer.max_epochs
            if pictured and self.held_out is None and isinstance(logger, TensorBoardLogger) and trainer.is_global_zero:
                self._picture(pl_module, logger, epoch)

    def _figures(self, network: AFINN, sample: Sample) -> dict[str, float]:
        standing = Standing(network, sample)
        shares = sample.weights / sample.weights.sum()
        figures = {"loss": float(sample.objective.losses(standing.outputs, sample.targets) @ shares)}
        if not self.classify:
            return figures | {"r2": 1 - standing.unexplained()}
        from sklearn.metrics import roc_auc_score  # slow to import

        scores = sample.objective.predict(standing.outputs)
        called = scores >= (0.5 if len(scores) == 1 else scores.amax(0))
        truth = sample.targets == 1
        present = truth.any(1) & ~truth.all(1)
        if not present.any():
            return figures
        scores, called, truth = scores[present], called[present], truth[present]
        # With several classes, each is scored against the rest and the results are averaged.
        for name, side in (("sensitivity", truth), ("specificity", ~truth)):
            figures[name] = float((((called == truth) * side * shares).sum(1) / (side * shares).sum(1)).mean())
        areas = [
            roc_auc_score(t.cpu(), s.cpu(), sample_weight=shares.cpu()) for t, s in zip(truth, scores, strict=True)
        ]
        return figures | {"auc": sum(areas) / len(areas)}

    def _picture(self, learner: RuleLearner, logger: TensorBoardLogger, epoch: int) -> None:
        from matplotlib.figure import Figure  # slow to import

        network = learner.network
        uses = network.condition_mask.sum(0) * learner.is_number
        shown = uses.argsort(descending=True, stable=True)[: min(PICTURED_INPUTS, int((uses > 0).sum()))].tolist()
        if not shown:
            return
        sweep = torch.lerp(learner.low, learner.high, torch.linspace(0, 1, 100, device=learner.device)[:, None])
        degrees, features = network.log_memberships(sweep).exp().cpu(), network.condition_mask.nonzero()[:, 1].cpu()
        figure = Figure(figsize=(9, 2.2 * -(-len(shown) // 3)), dpi=80)
        figure.subplots_adjust(0.05, 0.15, 0.98, 0.9, hspace=0.5)
        for place, feature in enumerate(shown, 1):
            axes = figure.add_subplot(-(-len(shown) // 3), 3, place, ylim=(0, 1.05), yticks=(0, 0.5, 1))
            axes.plot(sweep[:, feature].cpu(), degrees[features == feature].T, linewidth=1)
            axes.set_title(f"{self.names[feature]} (in SDs)", fontsize=9, parse_math=False)
        logger.experiment.add_figure("membership functions", figure, epoch, close=False)
