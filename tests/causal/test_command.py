import json
from xml.etree import ElementTree

import pygraphviz
import pytest
from causal.asking import EXAMPLES
from click.testing import CliRunner

import sgalang
from sgalang.cli.commands.graph import command
from sgalang.report.drawing.layout import lay_out

FILE = """
node Z, X, Y
node W "<b>Wealth</b> & 'rank' \\\\"
latent U
edge Z -> X -> Y
edge W -> X
edge W -> Y
edge U -> Y
edge X <-> Y support 0.5
evidence audit on (X <-> Y) { ratio: 3 }
population far { differs W }
identify effect in base = ate(X, Y)
"""


@pytest.fixture
def graph(tmp_path):
    (tmp_path / "a.sga").write_text(FILE)

    def run(*options, file=tmp_path / "a.sga"):
        return CliRunner().invoke(command, [str(file), *map(str, options)], catch_exceptions=False)

    return run


def test_text_and_json(graph):
    text = graph().stdout
    assert "X <-> Y  (support 75%)" in text and "W is independent of Z" in text
    assert "no adjustment" in text and "instrument Z" in text
    (effect,) = json.loads(graph("--json", "--effect", "W", "Y").stdout)["effects"]
    assert effect["adjustment_sets"] == [[]]
    assert "trial  contradicted" in graph(file=EXAMPLES / "job_training.sga").stdout


def test_separation(graph):
    assert "are separated" in graph("--separated", "Z", "W").stdout
    assert not json.loads(graph("--separated", "Z", "W", "--given", "Y", "--json").stdout)[
        "separated"
    ]


def test_exports(graph, tmp_path):
    dot = pygraphviz.AGraph(string=graph("--format", "dot").stdout)
    assert len(dot.edges()) == 6 and dot.get_node("U").attr["style"] == "dashed"
    dagitty = graph("--format", "dagitty").stdout.splitlines()
    assert {"  X [exposure]", "  Y [outcome]", "  U [latent]", "  X <-> Y"} <= set(dagitty)
    graph("--in", "far", "-o", tmp_path / "a.svg")
    words = " ".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert all(part in words for part in ("<b>Wealth</b>", "75%", "differs here", "never measured"))


def test_bad_calls(graph):
    assert graph("--given", "X").exit_code == graph("-o", "a.png").exit_code == 2
    with pytest.raises(sgalang.SgaError, match="did you mean `far`"):
        graph("--in", "fra")
    with pytest.raises(sgalang.SgaError, match="`Q` is not a node"):
        graph("--effect", "X", "Q")


def test_sixty_boxes_do_not_overlap():
    lines = [f'node n{i} "The node numbered {i}"' for i in range(60)]
    lines += [f"edge n{i // k} -> n{i}" for i in range(6, 60) for k in (2, 3)]
    drawing = lay_out(sgalang.loads("\n".join(lines)).populations["base"], chance=None)
    for index, box in enumerate(drawing.boxes):
        assert box.width / 2 <= box.centre[0] <= drawing.width - box.width / 2
        for other in drawing.boxes[:index]:
            dx, dy = (abs(a - b) for a, b in zip(box.centre, other.centre, strict=True))
            assert 2 * dx > box.width + other.width or 2 * dy > box.height + other.height
