"""`sga` as a real process, when files, disks, pipes and people let it down."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, signals and ptys")

SGA = [sys.executable, "-m", "sgalang"]
GOOD = "assume a support 0.25\nquery q = 8 * a\n"
# At this tolerance it samples until the budget ends.
LONG = "param b ~ normal(1, 1)\nquery q = sum(sin(t * t * b) for t in 1 to 1000)\n"
LONG_RUN = ["run", "long.sga", "--tolerance", "1e-6", "--jobs", "2"]
PATIENCE = 300  # seconds; only so that a broken build fails instead of hanging


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.sga").write_text(GOOD)
    (tmp_path / "long.sga").write_text(LONG)
    return tmp_path


def sga(*arguments, launcher=SGA, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*launcher, *arguments], text=True, timeout=PATIENCE, **options)


@contextlib.contextmanager
def started(*arguments, stderr=subprocess.PIPE):
    def hear_ctrl_c():  # a shell's background jobs inherit SIG_IGN
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [*SGA, *arguments], stdout=subprocess.PIPE, stderr=stderr, preexec_fn=hear_ctrl_c
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(stream, wanted):
    seen = b""
    while wanted.encode() not in seen:
        assert select.select([stream], [], [], PATIENCE)[0], seen
        more = os.read(stream.fileno(), 65536)
        assert more, seen
        seen += more
    return seen.decode()


def complaints(done):
    """The lines of a failed call that say what is wrong, without their excerpts and fixes."""
    assert done.returncode == 1, done.stderr
    assert not done.stdout
    return [line for line in done.stderr.splitlines() if line and not line.startswith(" ")]


def test_success_is_0_with_only_the_result_on_standard_output():
    done = sga("run", "good.sga", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["queries"]["q"]["mean"] == 2


@pytest.mark.parametrize("call", ["run", "walk good.sga", "run good.sga --tolerance 0"])
def test_a_wrong_call_is_2(call):
    done = sga(*call.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines()[-1].startswith("Error: ")


def test_an_import_cycle_is_named(folder):
    (folder / "one.sga").write_text('import "two.sga"\n')
    (folder / "two.sga").write_text('import "one.sga"\n')
    [line] = complaints(sga("run", "one.sga"))
    assert line.startswith("two.sga:1:")
    assert "one.sga" in line


def test_a_missing_file_is_named():
    [line] = complaints(sga("run", "absent.sga"))
    assert line == "error: cannot read absent.sga: No such file or directory"


def test_a_folder_for_a_data_file_is_named_where_it_is_used(folder):
    (folder / "rows.csv").mkdir()
    (folder / "m.sga").write_text('node X ~ types()\ndata d from "rows.csv"\nquery q = E(X)\n')
    [line] = complaints(sga("run", "m.sga"))
    assert line.startswith("m.sga:2:")
    assert line.endswith("cannot read rows.csv: Is a directory")


def test_an_unreadable_import_is_named(folder):
    # Permissions do not stop root, but nobody can read a link to itself.
    (folder / "loop.sga").symlink_to("loop.sga")
    (folder / "m.sga").write_text('import "loop.sga"\n')
    [line] = complaints(sga("run", "m.sga"))
    assert line.startswith("m.sga:1:")
    assert "cannot read loop.sga" in line


@pytest.mark.parametrize("call", ["run good.sga --json", "--help"])
def test_a_full_disk_under_standard_output(call):
    with open("/dev/full", "w") as full:
        [line] = complaints(sga(*call.split(), stdout=full))
    assert line == "error: cannot write the output: No space left on device"


def test_a_write_that_fails_midway_leaves_the_old_report(folder):
    def allow_only_small_files():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    (folder / "good.html").write_text("the old report")
    before = set(folder.iterdir())
    # Without -B the limit would also cut Python's cached bytecode short.
    launcher = [sys.executable, "-B", "-m", "sgalang"]
    done = sga("report", "good.sga", launcher=launcher, preexec_fn=allow_only_small_files)
    assert complaints(done) == ["error: cannot write good.html: File too large"]
    assert (folder / "good.html").read_text() == "the old report"
    assert set(folder.iterdir()) == before


def test_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        [line] = complaints(sga("run", "good.sga", stdout=pipe))
    assert line == "error: cannot write the output: Broken pipe"


def test_a_terminal_shows_progress_and_ctrl_c_clears_it_and_writes_nothing(folder):
    before = set(folder.iterdir())
    ours, theirs = os.openpty()
    with (
        open(ours, "rb", buffering=0) as screen,
        open(theirs, "wb") as terminal,
        started(*LONG_RUN, "--draws", "draws.csv", stderr=terminal) as process,
    ):
        assert "\r\033[K[" in read_until(screen, "] answers")
        process.send_signal(signal.SIGINT)
        last = read_until(screen, "\n")
        assert process.wait(PATIENCE) == 130
        assert process.stdout.read() == b""
    assert last.rpartition("\033[K")[2].strip() == "interrupted"
    assert set(folder.iterdir()) == before


def test_a_pipe_shows_no_progress_however_long_the_work(folder):
    (folder / "m.sga").write_text("param b ~ normal(0, 1)\nquery q = tanh(b) > 0.3\n")
    impatient = "from sgalang.cli import main, progress; progress._PATIENCE = -1; main.main()"
    done = sga("run", "m.sga", launcher=[sys.executable, "-c", impatient])
    assert (done.returncode, done.stderr) == (0, "")
    assert "\033" not in done.stdout


def test_watch_outlives_a_mistake_and_follows_an_imported_file(folder):
    def save(text):
        (folder / "draft").write_text(text)
        (folder / "draft").replace(folder / "good.sga")

    def mean():
        return json.loads(read_until(process.stdout, "\n}\n"))["queries"]["q"]["mean"]

    (folder / "m.sga").write_text('import "good.sga"\n')
    with started("run", "m.sga", "--watch", "--json") as process:
        assert mean() == 2
        read_until(process.stderr, "Ctrl-C stops.\n")
        save(GOOD.replace("8 * a", "8 * absent"))
        assert "good.sga:2:" in read_until(process.stderr, "Ctrl-C stops.\n")
        save(GOOD.replace("8", "80"))
        assert mean() == 20
        read_until(process.stderr, "Ctrl-C stops.\n")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
        assert process.stderr.read() == b"interrupted\n"


def test_a_deferred_module_is_loaded_when_it_is_first_used():
    code = """
import sys
from sgalang.cli.deferred import defer_imports
defer_imports()
import bs4, numpy, scipy.special
assert "soupsieve.css_parser" not in sys.modules and "numpy.f2py.rules" not in sys.modules
from numpy.testing import assert_equal
print(len(bs4.BeautifulSoup("<p></p><p></p>", "html.parser").select("p")), assert_equal(1, 1))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["2", "None"]
