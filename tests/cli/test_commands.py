import json
import os
import re
import subprocess
import sys

import pytest
from case_files import CASES
from click.testing import CliRunner

from sgalang.cli.main import main
from sgalang.rounding import count, figure, percent, span

TWO_MODELS = CASES / "core/two_models.sga"


def sga(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "m.sga").write_text(text, encoding="utf-8")
        return tmp_path / "m.sga"

    return written


def test_the_summary_names_its_percentiles_its_lump_and_its_bounds():
    printed = sga("run", TWO_MODELS).stdout
    for phrase in (
        "mean 0.42",
        "(5th to 95th percentile)",
        "30% chance of exactly 0",
        "from 0.14 to 0.7",
        "70% (likely)",
    ):
        assert phrase in printed


def test_mean_and_median_stand_together_where_they_part(write):
    printed = sga("run", write("param n ~ 1 to 10_000\nquery q = n")).stdout
    median = re.search(r"mean 5,040, median ([\d.]+)\n  90% interval 1.0", printed)[1]
    assert float(median) == pytest.approx(100, abs=0.25)  # three of its errors


def test_what_has_not_converged_is_said_first_and_its_mean_is_not_shown(write):
    printed = sga(
        "run", write('title "T"\nparam u ~ uniform(0, 1)\nquery q = u^-0.9'), "--only", "queries"
    ).stdout
    assert (
        printed.startswith("NOT CONVERGED") and "median 1.87" in printed and "mean " not in printed
    )


def test_models_come_heaviest_first_with_their_answers():
    found = json.loads(sga("models", TWO_MODELS, "--json").stdout)["models"]
    assert [(m["weight"], m["answers"]["effect"]["mean"]) for m in found] == [
        pytest.approx((0.7, 0.6)),
        pytest.approx((0.3, 0)),
    ]
    assert "“X->I” fails" in sga("models", TWO_MODELS).stdout


def test_the_heaviest_of_a_trillion_models():
    found = json.loads(sga("models", CASES / "core/forty_arrows.sga", "--json", "--top", 3).stdout)
    assert found["count"] == 2**40
    assert sorted(m["answers"]["effect"]["mean"] for m in found["models"][:2]) == [39, 40]
    assert found["models"][2]["weight"] == pytest.approx(found["models"][0]["weight"] * 0.49 / 0.51)


def test_check_fails_on_warnings_only_when_strict(write):
    file = write("param spare = 1\nquery q = 2")
    assert (sga("check", file).exit_code, sga("check", "--strict", file).exit_code) == (0, 1)
    assert "nothing uses `spare`" in sga("check", file).stderr


def test_check_compiles_each_view(write):
    done = sga("check", write("assume a support 0.5\nquery q = a\nview v { assume a support 7 }"))
    assert done.exit_code == 1 and "m.sga:3:" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        ["--tolerance", "0"],
        ["--only", "querys"],
        ["--fix", "b"],
        ["--threshold", "90"],
        ["--jobs", "0"],
    ],
)
def test_a_wrong_call_has_status_two(options):
    assert sga("run", TWO_MODELS, *options).exit_code == 2


def test_an_output_never_overwrites_the_model(write):
    file = write("query q = 2")
    assert sga("run", file, "--csv", file).exit_code == 1
    assert file.read_text() == "query q = 2"


def test_the_bytes_do_not_depend_on_the_hash_seed_or_the_jobs():
    def printed(seed):
        command = [
            sys.executable,
            "-m",
            "sgalang",
            "run",
            CASES / "learn/seven_trials.sga",
            "--json",
            "--jobs",
            seed,
        ]
        return subprocess.run(
            command, env={**os.environ, "PYTHONHASHSEED": seed}, capture_output=True, check=True
        ).stdout

    assert printed("1") == printed("2")


def test_figures_keep_no_more_digits_than_their_error_bears():
    assert [
        figure(0.41987, 0.004),
        figure(12345.6),
        figure(0.5),
        figure(-3e-9),
        figure(0.0004, 0.01),
        figure(637, 539),
        figure(0.41987, 0.0004),
    ] == ["0.420 ± 0.004", "12,300", "0.5", "-3.00e-9", "0.00 ± 0.01", "600 ± 500", "0.420"]
    assert percent(0.42, 0.03) == "42% ± 3"
    assert [percent(0.99999), percent(1), percent(0, 1e-4), percent(0.004)] == [
        "over 99.9%",
        "100%",
        "about 0%",
        "0.4%",
    ]
    assert [count(2**40), count(2**500)] == ["1,099,511,627,776", "about 3.3e150"]


def test_a_range_is_rounded_to_suit_its_errors_or_else_its_width():
    assert span(0.0372, 8.59, (0.0001, 0.05)) == "0.0372 to 8.6"
    assert span(0.7, 5, (1, 0)) == "0.7 to 5"  # on the edge of a lump
    assert span(106.2, 113.4) == "106.2 to 113.4"
    assert span(-63_612, -1_537) == "-64,000 to -2,000"
    assert span(0, float("inf")) == "0 to infinity"
