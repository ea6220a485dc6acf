import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("clause_env", "clause_rllib")


def test_the_wheel_holds_both_packages_whole_and_nothing_else(tmp_path):
    source = tmp_path / "source"
    for package in (*PACKAGES, "examples"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    wanted = {file.relative_to(source).as_posix() for p in PACKAGES for file in (source / p).rglob("*.*")}
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
    assert {f"{package}/py.typed" for package in PACKAGES} <= wanted


def test_answering_with_cached_models_opens_no_connection(world_run):
    code = (
        "import os, sys; "
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and os._exit(3)); "
        "from clause_rllib.cli.main import main; sys.exit(main())"
    )
    asked = subprocess.run([sys.executable, "-c", code, "ask", world_run, "the capital of Peru"], capture_output=True)
    assert asked.returncode == 0 and b"Answer:" in asked.stdout
