"""Predictions for rows that the rules never saw, and the threshold that they give."""

import numpy as np
from lightning.pytorch.loggers import Logger
from numpy.typing import ArrayLike

from afinn_torch.callbacks import StructureCallback
from afinn_torch.data.cases import Cases, Label
from afinn_torch.data.encoding import Floats
from afinn_torch.rules.building import scores_for
from afinn_torch.rules.schema import Model
from afinn_torch.training.config import Config
from afinn_torch.training.fit import Observers, fit_cases
from afinn_torch.training.trainer import as_callback

_ONLY_FOR_THE_MAIN_FIT = ("devices", "strategy", "num_nodes")


def held_out_scores(
    cases: Cases, groups: ArrayLike | None, config: Config, positive: Label | None, logger: Logger | None = None
) -> Floats:
    """Each row's probabilities (or values) from rules that never saw its group. `logger` follows the first fold."""
    from afinn_torch.data.splits import make_folds  # scikit-learn is slow to import

    labels = cases.targets if cases.classes else None
    folds = make_folds(len(cases), config.folds, labels=labels, groups=groups, seed=config.seed)
    one_process = {name: value for name, value in config.trainer.items() if name not in _ONLY_FOR_THE_MAIN_FIT}
    # Callbacks that edit rules are part of the learner; others, such as checkpoints, belong to the main fit.
    given = map(as_callback, config.trainer.get("callbacks") or ())
    editors = [callback for callback in given if isinstance(callback, StructureCallback)]
    config = config.changed({"trainer": {**one_process, "callbacks": editors}})
    scores = np.empty((len(cases), len(cases.classes or cases.target_names)))
    for number, (training, scored) in enumerate(folds):
        observers = Observers(logger if number == 0 else None)
        held_out = cases.take(scored)
        model = fit_cases(cases.take(training).canonical(), config, positive, observers, held_out).model
        scores[scored] = scores_for(model, held_out)
    return scores


def with_threshold(model: Model, cases: Cases, scores: Floats, sensitivity: float) -> Model:
    """The model with the highest threshold at which held-out `scores` reach `sensitivity`."""
    column = model.classes.index(model.positive)
    own = cases.targets == column
    order = np.argsort(-scores[own, column], kind="stable")
    found = cases.counts[own][order].cumsum()
    return model.changed(
        threshold=float(scores[own, column][order][np.argmax(found >= sensitivity * found[-1] - 1e-9)])
    )
