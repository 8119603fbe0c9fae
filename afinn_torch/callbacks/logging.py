"""The rules' text and pictures of their terms, for TensorBoard."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from afinn_torch.callbacks.base import RuleCallback
from afinn_torch.data.cases import Cases
from afinn_torch.data.inputs import NumberInput
from afinn_torch.network import AFINN
from afinn_torch.objectives import CrossEntropy
from afinn_torch.rules import RuleBase
from afinn_torch.rules.terms import membership

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURED_INPUTS, _ACROSS = 9, 3


class RuleLogging(RuleCallback):
    """Writes the rules in words, and the terms on their most used inputs, to each TensorBoard logger.

    Args:
        names: of the layer's inputs; by default x0, x1, ...
        every: so many epochs, and when training ends.
        describe: makes a RuleBase of a copy of the layer; by default from the recorded cases.
    """

    def __init__(
        self,
        names: Sequence[str] | None = None,
        *,
        every: int = 10,
        describe: Callable[[AFINN], RuleBase] | None = None,
        **where: Any,
    ) -> None:
        super().__init__(**where)
        self.names, self.every, self.describe = names, every, describe

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if (done := trainer.current_epoch + 1) % self.every == 0 and done != trainer.max_epochs:
            self._write(trainer, pl_module)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._write(trainer, pl_module)

    def _write(self, trainer: Trainer, pl_module: LightningModule) -> None:
        boards = [logger for logger in trainer.loggers if isinstance(logger, TensorBoardLogger)]
        sample, live = self._sample(trainer, pl_module) if boards else None, self._network(pl_module)
        if sample is None or not trainer.is_global_zero or not (live.added or live.otherwise or live.rule_mask.any()):
            return
        network = copy.copy(live)
        network._forward_pre_hooks = type(live._forward_pre_hooks)()  # the recorders' hooks are not to be copied
        network = copy.deepcopy(network).cpu()
        rules = self.describe(network) if self.describe else self._described(network, sample)
        figure = _picture(rules)
        for board in boards:
            board.experiment.add_text("rules", "    " + str(rules).replace("\n", "\n    "), trainer.global_step)
            if figure:
                board.experiment.add_figure("membership functions", figure, trainer.global_step, close=False)

    def _described(self, network: AFINN, sample: Cases) -> RuleBase:
        table, targets = (
            pd.DataFrame(sample.inputs.cpu().numpy(), columns=list(self.names) if self.names else None),
            sample.targets.cpu(),
        )
        if not isinstance(self.loss_on(sample).objective, CrossEntropy):
            return RuleBase.from_network(network, table, targets)
        if network.n_outputs == 1:
            return RuleBase.from_network(network, table, targets[:, 0].long(), link="logistic", classes=(0, 1))
        return RuleBase.from_network(
            network, table, targets.argmax(1), link="softmax", classes=range(network.n_outputs)
        )


def _picture(rules: RuleBase) -> "Figure | None":
    from matplotlib.figure import Figure  # slow to import

    clauses = [c for sentence in rules.sentences for c in sentence.clauses if isinstance(c.input, NumberInput)]
    shown = [spec for spec, _ in Counter(clause.input for clause in clauses).most_common(PICTURED_INPUTS)]
    if not shown:
        return None
    lines = -(-len(shown) // _ACROSS)
    figure = Figure(figsize=(9, 2.2 * lines), dpi=80)
    figure.subplots_adjust(0.05, 0.15, 0.98, 0.88, hspace=0.5)
    for place, spec in enumerate(shown, 1):
        assert isinstance(spec, NumberInput) and spec.middle is not None
        sweep = np.linspace(spec.middle.low, spec.middle.high, 100)
        axes = figure.add_subplot(lines, _ACROSS, place, ylim=(0, 1.05), yticks=(0, 0.5, 1))
        for clause in clauses:
            if clause.input is spec:
                axes.plot(sweep, membership(clause, sweep), linewidth=1)
        axes.set_title(spec.label, fontsize=9, parse_math=False)
    return figure
