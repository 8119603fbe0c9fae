"""Checks that the project installs as it says. Each builds a virtual environment of several GB, so CI runs none.

python .ci/installs.py lowest [PYTEST ARGUMENTS]   the tests, on the lowest allowed version of each dependency
python .ci/installs.py wheel                       the commands, from a built wheel and no extra
python .ci/installs.py git                         the same, from the last commit by its git URL
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
USERS_EXTRAS = ("web", "onnx", "dask", "segmenter")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"OMP_NUM_THREADS": "1"}


def run(*words: object, folder: Path = ROOT) -> None:
    subprocess.run([str(word) for word in words], cwd=folder, env=ENVIRONMENT, check=True)


def check_lowest(programs: Path, pytest_arguments: list[str]) -> None:
    extras = PROJECT["optional-dependencies"]
    declared = [*PROJECT["dependencies"], *(requirement for extra in USERS_EXTRAS for requirement in extras[extra])]
    lowest = [requirement.replace(">=", "==") for requirement in declared]
    run(programs / "python", "-m", "pip", "install", "--quiet", *lowest, "--editable", ".[test]")
    run(programs / "python", "-m", "pytest", "-q", *pytest_arguments)


def check_install(programs: Path, source: str) -> None:
    """Outside the checkout, so that a file missing from the package is missed."""
    pip = (programs / "python", "-m", "pip", "--quiet")
    with tempfile.TemporaryDirectory() as name:
        folder, requirement = Path(name), f"git+{ROOT.as_uri()}"
        if source == "wheel":
            run(*pip, "install", "build")
            run(programs / "python", "-m", "build", "--outdir", folder)  # by way of the source archive
            requirement = str(next(folder.glob("*.whl")))
        run(*pip, "uninstall", "--yes", PROJECT["name"])
        run(*pip, "install", requirement)
        for command in (
            "demo",
            "train --config paper --folds 0 --epochs 2",
            "screen afinn-demo/drawn/new-drawn-lesion.png --out shipped-model",
            "rules afinn-demo/breast-cancer --out rules.html",
        ):
            run(programs / "afinn", *command.split(), folder=folder)
        script = "import pkgutil; pkgutil.get_data('afinn_torch', 'web/static/start.js')"
        run(programs / "python", "-c", script, folder=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=("lowest", "wheel", "git"))
    parser.add_argument("--venv", type=Path, help="default: .venv-lowest or .venv-install, kept for the next time")
    args, others = parser.parse_known_args()
    folder = args.venv or ROOT / (".venv-lowest" if args.check == "lowest" else ".venv-install")
    if not folder.exists():
        venv.create(folder, with_pip=True)
    programs = folder.absolute() / ("Scripts" if os.name == "nt" else "bin")
    try:
        if args.check == "lowest":
            check_lowest(programs, others)
        else:
            check_install(programs, args.check)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{args.check}: failed at {' '.join(error.cmd)}")
    print(f"{args.check}: passed")


if __name__ == "__main__":
    main()
