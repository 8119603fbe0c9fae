"""A Lightning Trainer that says and writes nothing unless asked."""

import inspect
import logging
import pkgutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger

from afinn_features.errors import InputError
from afinn_torch.training.config import Config, unknown_setting

GPU_FROM_STEP_SIZE = 20_000_000  # batch rows x slots x columns; a smaller step is over before a GPU's launches are


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hold back Lightning's banners and advice."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"lightning\.")
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def plain_torch() -> Iterator[None]:
    """Set aside the caller's autocast, inference mode and default dtype."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.inference_mode(False), torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        torch.set_default_dtype(dtype)


def make_trainer(config: Config, step_size: int, callbacks: Sequence[Callback], logger: Logger | None) -> Trainer:
    """The Trainer that `config.trainer` asks for."""
    known = list(inspect.signature(Trainer.__init__).parameters)[1:]
    for name in config.trainer.keys() - known:
        raise InputError(f"trainer: {unknown_setting(name, known)}")
    options: dict[str, Any] = {
        "accelerator": "auto",
        "devices": 1,
        "max_epochs": config.epochs,
        "logger": logger or False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "use_distributed_sampler": False,
        **config.trainer,
    }
    options["callbacks"] = [*callbacks, *map(as_callback, options.get("callbacks") or ())]
    options.setdefault("enable_checkpointing", any(isinstance(each, Checkpoint) for each in options["callbacks"]))
    if str(options.get("precision") or 32) not in ("32", "32-true", "bf16-mixed"):
        raise InputError("trainer: rules are tuned in float32 and stored in float64, so precision must be 32")
    if options.get("gradient_clip_val") or options.get("accumulate_grad_batches", 1) != 1:
        raise InputError("trainer: gradients are neither clipped nor accumulated; set learning_rate or batch_size")
    if options["accelerator"] == "auto":
        wants_gpu = step_size >= GPU_FROM_STEP_SIZE or options["devices"] != 1
        options["accelerator"] = "cuda" if wants_gpu and torch.cuda.is_available() else "cpu"
    try:
        return Trainer(**options)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise InputError(f"trainer: {error}") from error


def as_callback(given: Callback | Mapping[str, Any]) -> Callback:
    """A callback as it is, or made from its `class_path` and `init_args`."""
    if isinstance(given, Callback):
        return given
    try:
        callback: Callback = pkgutil.resolve_name(given["class_path"])(**given.get("init_args", {}))
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"trainer.callbacks: cannot make {given!r} from class_path and init_args: {error}") from error
    return callback
