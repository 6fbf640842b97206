from click.testing import CliRunner

from sgalang.cli.commands.init import command
from sgalang.compile.compiler import compile_program
from sgalang.files import Files
from sgalang.syntax.formatter import format_source
from sgalang.syntax.program import load_program


def test_the_starter_is_formatted_and_compiles_without_warnings(tmp_path):
    assert CliRunner().invoke(command, [str(tmp_path)]).exit_code == 0
    program = load_program(Files(str(tmp_path / "model.sga")))
    assert format_source(program.sources[0]) == program.sources[0].text
    assert compile_program(program).warnings == ()


def test_a_file_is_replaced_only_by_force(tmp_path):
    path = tmp_path / "mine.sga"
    path.write_text("mine")
    assert "already exists" in str(CliRunner().invoke(command, [str(path)]).exception)
    assert path.read_text() == "mine"
    CliRunner().invoke(command, [str(path), "--force"])
    assert "query" in path.read_text()
