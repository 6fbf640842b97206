import subprocess
import sys

import pytest

from sgalang.diagnostics import SgaError, Source
from sgalang.files import Files
from sgalang.syntax.formatter import format_source
from sgalang.syntax.limits import MAX_ERRORS, MAX_IMPORTS
from sgalang.syntax.parser import parse_file
from sgalang.syntax.printer import format_declaration
from sgalang.syntax.program import load_program, program_from_text


def load(main, **others):
    files = {"main.sga": main} | {
        f"{name.replace('__', '/')}.sga": text for name, text in others.items()
    }

    def read(path, most):
        if path not in files:
            raise FileNotFoundError(2, "No such file")
        return files[path] if isinstance(files[path], bytes) else files[path].encode()

    return load_program(Files("main.sga", read))


def test_imports_are_spliced_once_from_the_folder_that_names_them():
    program = load(
        'title "Main"\nimport "lib\\a.sga"\nimport "c.sga"\nparam m = 1',
        lib__a='title "A"\nimport "../c.sga"\nparam a = 1',
        c="param c = 1",
    )
    assert list(map(format_declaration, program.declarations)) == [
        'title "Main"',
        "param c = 1",
        "param a = 1",
        "param m = 1",
    ]
    assert [source.name for source in program.sources] == ["main.sga", "lib/a.sga", "c.sga"]
    assert len(program.files.hashes) == 3
    assert not program.diagnostics


def test_an_import_cycle_shows_the_loop():
    (cycle,) = load('import "a.sga"', a='import "b.sga"', b='import "a.sga"').diagnostics
    assert "a.sga -> b.sga -> a.sga" in cycle.message
    assert cycle.span.place == "b.sga:1:8"


def test_an_unread_import_excuses_the_names_it_might_have_declared():
    program = load('import "gone.sga"\nparam a = 1\nquery q = a + b')
    assert ["cannot read gone.sga" in each.message for each in program.diagnostics] == [True]
    assert program.unparsed_names == {"b"}


@pytest.mark.parametrize("text", ['population p { import "a.sga" }', 'import "a.sga" { cost: 1 }'])
def test_nothing_about_an_import_is_dropped_quietly(text):
    assert len(load(text, a="").diagnostics) == 1


def test_a_text_imports_from_disk(tmp_path):
    (tmp_path / "a.sga").write_text("param a = 1")
    program = program_from_text('import "a.sga"', str(tmp_path / "unsaved.sga"))
    assert program.declarations[0].name.id == "a"


def test_an_unreadable_main_file_raises(tmp_path):
    with pytest.raises(SgaError, match="cannot read"):
        load_program(Files(str(tmp_path)))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\u2028"])
def test_a_byte_order_mark_and_any_line_ends(line_end):
    program = load(f"# note{line_end}param β = 1{line_end}".encode("utf-8-sig"))
    assert program.declarations[0].name.span.place == "main.sga:2:7"


@pytest.mark.parametrize(("encoding", "place"), [("cp1252", "2:8"), ("utf-16", "1:1")])
def test_another_encoding_is_named_as_the_cause(encoding, place):
    with pytest.raises(SgaError, match=rf"(?s)main.sga:{place}: .*not UTF-8.*Save as"):
        load("param a = 1\nparam años = 2".encode(encoding))


def chain(branches):
    return "".join(f"if x == {n} then {n} else " for n in range(branches)) + "0"


@pytest.mark.parametrize(
    "value",
    [
        chain(240),
        " + ".join(["a * b"] * 3000),
        "f(" * 95 + "x" + ")" * 95,
        "(" * 3000 + "x" + ")" * 3000,
    ],
    ids=["branches", "terms", "calls", "parentheses"],
)
def test_long_expressions_parse_print_and_format(value):
    program = program_from_text(f"param a = {value}")
    assert not program.diagnostics
    assert format_declaration(program.declarations[0]) in (f"param a = {value}", "param a = x")
    assert "".join(format_source(program.sources[0]).split()) == "".join(f"parama={value}".split())


@pytest.mark.parametrize(
    "text",
    [
        "param a = " + chain(300),
        "param a = " + "-" * 3000 + "1",
        "param a = " + "f(" * 3000 + "x" + ")" * 3000,
        "param a = " + "2^" * 3000 + "2",
        "param a = Y" + "[X=1]" * 3000,
        "view v {" * 3000,
    ],
    ids=["branches", "signs", "calls", "powers", "settings", "blocks"],
)
def test_deep_nesting_is_refused(text):
    (refusal,) = program_from_text(text).diagnostics
    assert "limit of 100 levels" in refusal.message


def test_too_many_imports_are_refused_once():
    links = {f"f{n}": f'import "f{n + 1}.sga"\nimport "f{n + 2}.sga"' for n in range(300)}
    (refusal,) = load('import "f0.sga"', **links).diagnostics
    assert f"limit of {MAX_IMPORTS} files" in refusal.message


def test_too_many_tokens_are_refused():
    (refusal,) = parse_file(Source("a.sga", "node X\n" * 10), most_tokens=20).diagnostics
    assert "past the limit" in refusal.message


def test_a_file_of_something_else_stops_early():
    diagnostics = program_from_text("id,age\n" + "1,20\n" * 1000).diagnostics
    assert len(diagnostics) == MAX_ERRORS + 1
    assert "stopped reading" in diagnostics[-1].message


def test_parsing_loads_nothing_heavy():
    code = "import sys, sgalang.syntax.formatter, sgalang.syntax.program; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "scipy", "networkx", "rich"} & set(loaded.stdout.split())
