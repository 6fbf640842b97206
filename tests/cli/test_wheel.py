import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from sgalang.version import source_digest

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_everything_and_works_outside_the_checkout(tmp_path):
    tree, installed = tmp_path / "tree", tmp_path / "installed"
    for folder in ("sgalang", "grammar"):
        shutil.copytree(ROOT / folder, tree / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, tree)
    wanted = {path.relative_to(tree).as_posix() for path in (tree / "sgalang").rglob("*.*")}
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, tree]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted | {"sgalang/grammar/sga.lark"} <= set(wheel.namelist())
        wheel.extractall(installed)

    (tmp_path / "m.sga").write_text("assume a support 0.7\nquery q = a")
    script = "import sgalang.cli.main as m; print(m.__file__); m.main(['report', 'm.sga'])"
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert str(installed) in done.stdout
    assert source_digest() in (tmp_path / "m.html").read_text(encoding="utf-8")
    assert "70%" in (tmp_path / "m.html").read_text(encoding="utf-8")
