import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from afinn_features.errors import InputError
from afinn_features.files import write_text
from afinn_features.outputs import Contents, claim_file, claim_folder
from platforms import needs_posix

OUT = Path("out")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def publish(files, kind="a test", fail=False, **options):
    contents = Contents(kind, ["page", "result"], ("result", "signed"))
    with claim_folder(OUT, contents, **{"overwrite": False, **options}) as folder:
        found = sorted(path.name for path in folder.work.iterdir())
        for name, text in files.items():
            write_text(folder.work / name, text)
        if fail:
            raise KeyboardInterrupt
    return found


def visible():
    files = (path for path in OUT.rglob("*") if path.is_file() and ".afinn" not in path.parts)
    return {path.relative_to(OUT).as_posix(): path.read_text() for path in files}


def test_overwriting_replaces_only_what_was_written():
    publish({"old/page": "1", "edited": "1", "result": "1"})
    users = {"unfinished/thesis.docx": "mine", "edited": "by hand", "notes": "mine"}
    for name, text in users.items():
        write_text(OUT / name, text)
    with pytest.raises(InputError, match="already exists"):
        publish({"result": "2"})
    publish({"result": "2"}, overwrite=True)
    assert visible() == users | {"result": "2"}
    assert not (OUT / "old").exists()


@pytest.mark.parametrize(("name", "why"), [("page", "not this"), ("result", "changed since"), ("late", "not this")])
def test_a_file_of_the_users_is_never_replaced(name, why):
    publish({"result": "1"})
    (OUT / name).write_text("mine")
    before = visible()
    with pytest.raises(InputError, match=why):
        publish({"page": "2", "late": "2", "result": "2"}, overwrite=True)
    assert visible() == before


def test_a_folder_without_its_record_is_known_by_its_signature():
    publish({"page": "1", "result": "signed"})
    shutil.rmtree(OUT / ".afinn")
    publish({"result": "2"}, overwrite=True)
    assert visible() == {"result": "2"}


def test_another_commands_folder_is_refused():
    publish({"result": "1"}, kind="a run")
    with pytest.raises(InputError, match="holds a run"):
        publish({"result": "2"}, overwrite=True)


def test_only_the_same_run_resumes_and_the_earlier_one_stays_until_then():
    publish({"result": "1"})
    with pytest.raises(KeyboardInterrupt):
        publish({"page": "2"}, fail=True, overwrite=True, fingerprint="a")
    assert visible() == {"result": "1"}
    with pytest.raises(InputError, match="unfinished run"):
        publish({"result": "2"}, fingerprint="b")
    assert publish({"result": "2"}, fingerprint="a") == ["page"]
    assert visible() == {"page": "2", "result": "2"}


def test_a_missing_result_is_a_failure_that_leaves_nothing():
    with pytest.raises(InputError, match="ended without writing"):
        publish({"page": "1"})
    with pytest.raises(InputError, match="ended without writing"), claim_file(Path("a/b/t.csv"), overwrite=False):
        pass
    assert not list(Path().iterdir())


def test_two_runs_never_share_an_output():
    with claim_file(Path("t.csv"), overwrite=True) as path:
        path.touch()
        with pytest.raises(InputError, match="another run"), claim_file(path.absolute(), overwrite=True):
            pass
    with claim_folder(OUT, Contents("a test", ["result"]), overwrite=False) as folder:
        (folder.work / "result").write_text("1")
        with pytest.raises(InputError, match="another run"):
            publish({"result": "2"}, overwrite=True)
    assert visible() == {"result": "1"}


@needs_posix
def test_an_input_is_refused_by_any_name():
    publish({"result": "1"})
    os.link("out/result", "hard")
    Path("soft").symlink_to("out/result")
    for name in ("hard", "soft", "out/../out/result"):
        with pytest.raises(InputError, match="is an input"):
            publish({"result": "2"}, overwrite=True, inputs=[name])
        with pytest.raises(InputError, match="is an input"), claim_file(Path(name), overwrite=True, inputs=["hard"]):
            pass


def test_a_place_that_cannot_be_written_is_refused_before_the_work():
    Path("file").touch()
    with pytest.raises(InputError, match="cannot write"), claim_file(Path("file/t.csv"), overwrite=False):
        pytest.fail("the work began")


@needs_posix
def test_the_work_goes_on_when_its_reader_has_left():
    code = (
        "from afinn_torch.cli.ending import exit_code; import sys\n"
        "sys.exit(exit_code(lambda: (input(), print('a line', flush=True), open('done', 'w').close()), 'test'))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(b"\n")
    assert process.returncode == 0 and Path("done").exists()
