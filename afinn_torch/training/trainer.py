"""A Lightning Trainer that says and writes nothing unless asked."""

import inspect
import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.fabric.utilities.rank_zero import rank_zero_only
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint, LearningRateMonitor
from lightning.pytorch.loggers import Logger
from lightning.pytorch.loggers.logger import DummyLogger

from afinn_features.errors import InputError
from afinn_torch.callbacks import StructureCallback
from afinn_torch.constants import LOOP
from afinn_torch.training.config import Config, resolved, unknown_setting

# Lightning's remarks on choices that are ours. Any other warning is about the user's own settings, and reaches them.
_OUR_CHOICES = (
    r"[GT]PU available but not used",
    r"The `srun` command is available",
    r"Starting from v1\.9\.0, `tensorboardX`",
    r"You're resuming from a checkpoint that ended before the epoch ended",
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",
    r"Detected call of `lr_scheduler\.step\(\)` before",
)
_ONLY_FOR_THE_MAIN_FIT = ("strategy", "num_nodes", "logger", "enable_checkpointing")
_CUBLAS = "CUBLAS_WORKSPACE_CONFIG"


def on_one_device(config: Config) -> bool:
    """Whether the fit is one process's alone."""
    devices = config.trainer.get("devices", 1)
    single = len(devices) == 1 if isinstance(devices, list | tuple) else str(devices) == "1"
    return single and config.trainer.get("num_nodes", 1) == 1


@contextmanager
def contained(config: Config) -> Iterator[None]:
    """Set aside the caller's torch modes and Lightning's banners, and undo what a Trainer does to global state."""
    with ExitStack() as undo:
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
        if config.trainer.get("deterministic") is not None:  # the call is slow, as it imports the compiler
            undo.callback(
                torch.use_deterministic_algorithms, torch.are_deterministic_algorithms_enabled(), warn_only=warn_only
            )
            undo.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
            if _CUBLAS not in os.environ:
                undo.callback(os.environ.pop, _CUBLAS, None)
        torch.set_default_dtype(torch.float32)
        for mode in (torch.inference_mode(False), torch.enable_grad(), warnings.catch_warnings()):
            undo.enter_context(mode)
        for device in ("cpu", "cuda"):
            undo.enter_context(torch.autocast(device, enabled=False))
        for remark in _OUR_CHOICES:
            warnings.filterwarnings("ignore", remark)
        for logger in map(logging.getLogger, ("lightning.pytorch", "lightning.fabric")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.WARNING)
        if on_one_device(config):  # a job scheduler's rank belongs to other work, and would silence this fit's loggers
            undo.callback(vars(rank_zero_only).update, rank=vars(rank_zero_only)["rank"])
            vars(rank_zero_only).update(rank=0)
        yield


def users_callbacks(config: Config) -> list[Callback]:
    """Those in the config's `trainer`."""
    given = config.trainer.get("callbacks") or ()
    return [resolved(each, "trainer.callbacks") for each in (given if isinstance(given, list | tuple) else [given])]


def for_a_fold(config: Config) -> Config:
    """On the first of its devices, with only those of the user's callbacks that edit rules."""
    options = {name: value for name, value in config.trainer.items() if name not in _ONLY_FOR_THE_MAIN_FIT}
    devices = options.get("devices")
    options["devices"] = list(devices[:1]) if isinstance(devices, list | tuple) else 1
    options["callbacks"] = [each for each in users_callbacks(config) if isinstance(each, StructureCallback)]
    return config.changed({"trainer": options})


def make_trainer(
    config: Config, step_size: int, callbacks: Sequence[Callback], logger: Logger | None, *, validates: bool
) -> Trainer:
    """The Trainer that `config.trainer` asks for."""
    known = list(inspect.signature(Trainer.__init__).parameters)[1:]
    for name in config.trainer.keys() - known:
        raise InputError(f"trainer: {unknown_setting(name, known)}")
    if logger is None and any(isinstance(each, LearningRateMonitor) for each in callbacks):
        logger = DummyLogger()
    options: dict[str, Any] = {
        "accelerator": "auto",
        "devices": 1,
        "max_epochs": config.epochs,
        "logger": logger or False,
        "log_every_n_steps": 1,
        "num_sanity_val_steps": 0,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "enable_checkpointing": any(isinstance(each, Checkpoint) for each in callbacks),
        "use_distributed_sampler": False,
        **({} if validates else {"limit_val_batches": 0}),
        **({"plugins": [LightningEnvironment()]} if on_one_device(config) else {}),
        **config.trainer,
        "callbacks": list(callbacks),
    }
    if isinstance(options["logger"], dict):
        options["logger"] = resolved(options["logger"], "trainer.logger")
    if str(options.get("precision")) in ("16-true", "bf16-true"):
        raise InputError("trainer: 16 bits cannot hold a table's values; use a mixed precision, such as bf16-mixed")
    if options["accelerator"] == "auto":
        wants_gpu = step_size >= LOOP.gpu_from or options["devices"] != 1
        options["accelerator"] = "cuda" if wants_gpu and torch.cuda.is_available() else "cpu"
    try:
        return Trainer(**options)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise InputError(f"trainer: {error}") from error
