"""The folder of a training run: which one it gets, whether it resumes, and which process under DDP holds it."""

import argparse
import hashlib
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd

from afinn_features.errors import InputError
from afinn_features.files import StrPath
from afinn_features.outputs import Contents, OutputFolder, OutputTakenError, claim_folder
from afinn_features.tables import Cohort
from afinn_torch.cli.output_options import named_inputs
from afinn_torch.training import Config
from afinn_torch.training.trainer import on_one_device

_RUN_FILES = ("config.yaml", "metrics.json", "report.html", "rules.csv", "last.ckpt", "rules.json")
_FOLDER_VARIABLE = "AFINN_RUN_FOLDER"  # Lightning starts the other ranks with this process's environment


def run_contents(folder: Path) -> Contents:
    """What `train` and `refit` write."""
    logs = [*folder.glob("tensorboard/*/events.out.tfevents.*"), *folder.glob("tensorboard/*/hparams.yaml")]
    curves = [file.relative_to(folder).as_posix() for file in logs]
    signature = ("metrics.json", '"training_rows"')
    return Contents("a training run", _RUN_FILES, signature, curves)


def run_fingerprint(cohort: Cohort, config: Config) -> str:
    """Tells whether a run was made from these rows and settings, wherever the table now lies."""
    rows = pd.concat([cohort.inputs, cohort.target], axis=1)
    levels = {name: (list(own.cat.categories), own.cat.ordered) for name, own in rows.select_dtypes("category").items()}
    settings = config.changed({"data": {}}).to_yaml()
    digest = hashlib.sha256(ascii((settings, list(rows), levels, cohort.task, cohort.positive)).encode())
    for part in (rows, pd.Series(cohort.groups)):
        digest.update(pd.util.hash_pandas_object(part, index=False).to_numpy().tobytes())
    return digest.hexdigest()


def is_first_process(config: Config) -> bool:
    """Under DDP every rank runs the whole command, but only the first prints and writes."""
    from lightning.pytorch.utilities import rank_zero_only

    return on_one_device(config) or not getattr(rank_zero_only, "rank", 0)  # SLURM gives a lone process a rank too


@contextmanager
def claim_run(args: argparse.Namespace, fingerprint: str, inputs: Iterable[StrPath]) -> Iterator[OutputFolder]:
    """Claim `args.out`, or else the first of runs/1, runs/2, ... that is free or holds this same run cut short."""
    inputs = [*named_inputs(args), *inputs]
    with ExitStack() as stack:
        for path in [args.out] if args.out else (Path("runs", str(number)) for number in itertools.count(1)):
            overwrite = args.overwrite and bool(args.out)
            claim = claim_folder(path, run_contents(path), overwrite=overwrite, inputs=inputs, fingerprint=fingerprint)
            try:
                folder = stack.enter_context(claim)
                break
            except OutputTakenError:
                if args.out:
                    raise
        os.environ[_FOLDER_VARIABLE] = str(folder.path)
        stack.callback(os.environ.pop, _FOLDER_VARIABLE, None)
        yield folder


@contextmanager
def follow_run(out: Path | None, fingerprint: str) -> Iterator[Path]:
    """For a rank other than the first: the folder whose checkpoint it resumes from, or an empty one."""
    if not (path := out or os.environ.get(_FOLDER_VARIABLE)):
        raise InputError("ranks started by torchrun or srun must agree on the run's folder; name it with --out")
    folder = OutputFolder(Path(path))
    with tempfile.TemporaryDirectory() as empty:
        yield folder.work if folder.has_begun(fingerprint) else Path(empty)
