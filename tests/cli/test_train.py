import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from afinn_torch import AFINNClassifier, RuleBase
from afinn_torch.cli import main
from afinn_torch.cli.run_folder import claim_run
from afinn_torch.cli.train import breast_cancer_table
from afinn_torch.training import Config
from platforms import needs_posix

TRAIN = [sys.executable, str(Path(__file__).parents[2] / "train.py")]
PLUGIN = """
import os, signal, torch
from lightning.pytorch import Callback
from afinn_torch.callbacks import RuleCreation, RulePruning

class KillInside(Callback):
    '''Kills the process half-way through the edit that KILL_AT names.'''
    def setup(self, trainer, module, stage):
        network, (verb, epoch) = module.network, os.environ.get("KILL_AT", "refresh 99").split()
        original = getattr(network, verb)
        def and_die(*args, **options):
            original(*args, **options)
            if trainer.current_epoch >= int(epoch):
                os.kill(os.getpid(), signal.SIGKILL)
        setattr(network, verb, and_die)
    def on_train_start(self, trainer, module):
        print("starting at epoch", trainer.current_epoch, flush=True)

class Terminate(Callback):
    def on_train_epoch_start(self, trainer, module):
        if trainer.current_epoch == 2 and not os.path.exists("terminated"):
            open("terminated", "w").close()
            os.kill(os.getpid(), signal.SIGTERM)

class SaveEachRank(Callback):
    def on_train_end(self, trainer, module):
        torch.save(module.network.state_dict(), f"rank{trainer.global_rank}.pt")
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    frame = breast_cancer_table().iloc[:, 20:]
    frame.insert(0, "id", [f"{i:04}" for i in range(len(frame))])
    frame["split"] = np.where(frame.index % 5 == 0, "test", "train")
    path = tmp_path_factory.mktemp("table") / "table.csv"
    frame.to_csv(path, index=False)
    return path


def options(table, *more):
    return [str(table), "--target", "diagnosis", *more]


@pytest.fixture(scope="module")
def run(table):
    assert main(["train", *options(table, "--out", str(table.parent / "run"), "--folds", "3")]) == 0
    return table.parent / "run"


def test_the_run_folder(run):
    names = {"rules.json", "rules.csv", "config.yaml", "metrics.json", "report.html", "tensorboard", "last.ckpt"}
    assert {entry.name for entry in run.iterdir()} == names | {".afinn"}
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["rows"] == 455
    assert metrics["training_rows"]["auc"] > metrics["held_out_rows"]["auc"] > 0.97
    assert "state_dict" in torch.load(run / "last.ckpt", weights_only=True)


def test_tensorboard_shows_curves_events_and_pictures(run):
    final, fold = (EventAccumulator(str(run / "tensorboard" / name)).Reload() for name in ("all-rows", "first-fold"))
    for figure in ("loss", "auc", "sensitivity", "specificity"):
        assert len(final.Scalars(f"train/{figure}")) == len(fold.Scalars(f"val/{figure}")) == Config().epochs
    edits = [tag for tag in final.Tags()["scalars"] if tag.startswith("edits/") and tag.endswith("/rules")]
    assert sum(event.value for tag in edits for event in final.Scalars(tag)) == len(RuleBase.load(run))
    assert final.Scalars("size/conditions")[-1].value >= RuleBase.load(run).n_conditions
    assert final.Images("membership functions")


def test_the_command_and_the_estimator_learn_the_same_rules_without_test_rows(run, table):
    frame = pd.read_csv(table).query("split == 'train'")
    estimator = AFINNClassifier().fit(frame.drop(columns=["id", "split", "diagnosis"]), frame.diagnosis)
    assert str(estimator.rules_) == str(RuleBase.load(run))


def test_the_saved_config_repeats_the_run(run):
    assert main(["train", "--config", str(run / "config.yaml"), "--out", "again", "--folds", "0"]) == 0
    assert RuleBase.load("again") == RuleBase.load(run)


def test_predict_matches_columns_by_name_and_notes_far_rows(run, table, capsys):
    frame = pd.read_csv(table, dtype={"id": str})
    expected = RuleBase.load(run).predict_proba(frame)[:, 1]
    frame.iloc[0, 1:11] *= 100
    frame[frame.columns[::-1]].to_csv("reversed.csv", index=False)
    assert main(["predict", str(run), "reversed.csv", "--out", "p.csv"]) == 0
    found = pd.read_csv("p.csv", dtype={"id": str})
    assert found.columns.tolist() == ["id", "prediction", "p_benign", "p_malignant", "note"]
    assert found.id.tolist() == frame.id.tolist()
    np.testing.assert_allclose(found.p_malignant[1:], expected[1:])
    assert "outside the training data" in found.note[0]
    assert "1 row outside" in capsys.readouterr().out
    assert main(["predict", str(run), "reversed.csv", "--out", "p.csv"]) == 2


def test_an_unmeasured_photo_keeps_a_blank_row(run, table):
    frame = pd.read_csv(table).rename(columns={"id": "image_id"}).assign(status="ok")[:3]
    frame.loc[1, "status"] = "truncated file"
    frame.to_csv("photos.csv", index=False)
    assert main(["predict", str(run), "photos.csv", "--out", "p.csv"]) == 0
    found = pd.read_csv("p.csv")
    assert found[["prediction", "p_benign"]].isna().all(axis=1).tolist() == [False, True, False]
    assert found.note[1] == "not measured: truncated file"


def test_the_paper_recipe_on_the_bundled_table(capsys):
    assert main(["train", "--config", "paper", "--folds", "0", "--trainer.max_epochs=4"]) == 0
    model = RuleBase.load("runs/1").model
    assert (model.link, model.root, model.otherwise, model.positive) == ("identity", 9 / 4, None, "malignant")
    assert len(model.inputs) <= 9
    assert all(0 <= rule.then[0] <= 1 for rule in model.rules)
    assert "malignant: 212 rows" in capsys.readouterr().out


def test_the_default_config_file_holds_the_defaults():
    assert Config.load("default").changed({"trainer": {}}) == Config()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-rulez", "3"], "did you mean 'max_rules'"),
        (["--trainer.acelerator", "cpu"], "did you mean 'accelerator'"),
        (["--trainer.accelerator", "abacus"], "abacus"),
        (["--max-rules"], "--name value"),
        (["--sensitivity", "85"], "sensitivity is 85"),
        (["--config", "papr"], "neither a file"),
        (["--learning-rate", "1e39"], "learning_rate"),
    ],
)
def test_bad_settings_are_named(table, flags, message, capsys):
    assert main(["train", *options(table, "--out", "run", *flags)]) == 2
    assert message in capsys.readouterr().err


def test_an_earlier_run_survives_a_refusal_and_a_full_disk(run, table, monkeypatch, capsys):
    def contents():
        return {path: path.read_bytes() for path in run.iterdir() if path.is_file()}

    def full_disk(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents()
    command = ["train", *options(table, "--out", str(run), "--folds", "0", "--seed", "5")]
    assert main(command) == 2
    monkeypatch.setattr(RuleBase, "save", full_disk)
    assert main([*command, "--overwrite"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert contents() == before


def with_callback(table, name):
    Path("hooks.py").write_text(PLUGIN)
    callbacks = f"[{{class_path: hooks.{name}}}]"
    return options(table, "--out", "run", "--folds", "0", "--plugin", "hooks.py", "--trainer.callbacks", callbacks)


@needs_posix
def test_sigterm_is_a_failure_and_the_run_resumes(run, table, monkeypatch):
    monkeypatch.delitem(sys.modules, "hooks", raising=False)
    command = ["train", *with_callback(table, "Terminate")]
    assert main(command) == 128 + signal.SIGTERM
    assert not Path("run/rules.json").exists()
    assert main([*command, "--seed", "1"]) == 2
    assert main(command) == 0
    assert RuleBase.load("run") == RuleBase.load(run)


def test_resume_knows_its_own_table(table, capsys):
    command = ["train", "t.csv", "--target", "diagnosis", "--folds", "0", "--out", "run", "--resume"]
    pd.read_csv(table)[:100].to_csv("t.csv", index=False)
    assert main(command) == main(command) == 0
    assert "run is finished" in capsys.readouterr().out
    pd.read_csv(table)[:102].to_csv("t.csv", index=False)
    assert main(command) == 2
    assert "other rows or settings" in capsys.readouterr().err


def test_a_run_without_its_record_is_replaced_and_nothing_beside_it(run, table):
    shutil.copytree(run, "copy", ignore=shutil.ignore_patterns(".afinn"))
    Path("copy/tensorboard/notes.txt").write_text("mine")
    assert main(["train", *options(table, "--out", "copy", "--folds", "0", "--epochs", "2", "--overwrite")]) == 0
    assert sorted(entry.name for entry in Path("copy/tensorboard").iterdir()) == ["all-rows", "notes.txt"]


def test_runs_at_once_get_folders_of_their_own():
    args = Namespace(out=None, overwrite=False)
    with claim_run(args, "same", []) as first, claim_run(args, "same", []) as second:
        for folder in (first, second):
            (folder.work / "rules.json").touch()
    assert sorted(Path("runs").glob("*/rules.json")) == [Path("runs/1/rules.json"), Path("runs/2/rules.json")]


@needs_posix
def test_killed_inside_an_edit_it_resumes_to_the_same_rules(run, table):
    command = [*TRAIN, *with_callback(table, "KillInside")]
    for kill_at in ("refresh 2", "refresh 5"):
        assert subprocess.run(command, env=os.environ | {"KILL_AT": kill_at}).returncode == -signal.SIGKILL
        assert not Path("run/rules.json").exists()
    assert int(re.search(r"starting at epoch (\d+)", subprocess.check_output(command, text=True))[1]) >= 5
    assert RuleBase.load("run") == RuleBase.load(run)


@needs_posix
def test_two_ddp_ranks_end_with_the_same_rules(table):
    ddp = ["--trainer.devices", "2", "--trainer.strategy", "ddp", "--trainer.accelerator", "cpu"]
    loopback = os.environ | {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    printed = subprocess.check_output([*TRAIN, *with_callback(table, "SaveEachRank"), *ddp], env=loopback, timeout=200)
    first, second = (torch.load(f"rank{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    rules, frame = RuleBase.load("run"), pd.read_csv(table).query("split == 'test'")
    assert len(rules) == first["rule_mask"].sum() > 1
    assert (rules.predict(frame) == frame.diagnosis).mean() > 0.9
    assert printed.count(b"Wrote run") == 1


def test_help_imports_nothing_heavy_and_using_a_model_no_lightning(run, table):
    script = f"""
import contextlib, sys
from afinn_torch.cli import COMMANDS, main
for command in COMMANDS:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
assert not {{"torch", "pandas"}} & set(sys.modules)
run, table = {str(run)!r}, {str(table)!r}
for argv in (["rules", run], ["predict", run, table, "--out", "p.csv"], ["explain", run, table, "--row", "0001"]):
    assert main(argv) == 0
assert not {{"lightning", "sklearn", "matplotlib"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], stdout=subprocess.DEVNULL).returncode == 0
