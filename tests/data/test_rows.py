import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sgalang.data.rows import read_datasets, row_place
from sgalang.diagnostics import SgaError
from sgalang.files import Files
from sgalang.model import Node, Notes, Population
from sgalang.syntax.program import load_program


def node(name, values=(0.0, 1.0), levels=(), latent=False, missing=None):
    return Node(name, None, Notes(), latent, levels, values, missing)


NODES = [
    node("X"),
    node("Y"),
    node("soil", (0.0, 1.0, 2.0), ("poor", "very_good", "NA")),
    node("net_income", None),
    node("U", latent=True),
]


def read(source, table="", nodes=NODES):
    table = table.encode() if isinstance(table, str) else table
    files = Files("m.sga", lambda path, most: source.encode() if path == "m.sga" else table)
    program = load_program(files)
    assert not program.diagnostics
    population = Population("base", None, None, {n.name: n for n in nodes}, (), frozenset())
    return read_datasets(program.declarations[0], [population], files)[0]


def from_file(table, attributes="", name="t.csv", nodes=NODES):
    return read(f'data d from "{name}" {{ {attributes} }}', table, nodes)


def counted(dataset):
    columns = [[None if np.isnan(v) else v for v in c] for c in dataset.columns.values()]
    return dict(zip(zip(*columns, strict=True), dataset.counts, strict=True))


def test_inline_rows_may_name_different_nodes():
    data = read(
        "data d { X=1, soil=poor: 2; X=true, net_income=-1.5: 1; soil=poor, X=1: 3; X=0: 0 }"
    )
    assert data.measured == ("X", "soil", "net_income")
    assert counted(data) == {(1, 0, None): 5, (1, None, -1.5): 1}
    span, place = row_place(data, 1)
    assert (span.text, place) == ("X=true, net_income=-1.5: 1", "`d`, row 2")


def test_data_without_rows():
    assert read("data d").measured == ("X", "Y", "soil", "net_income")
    data = read("data d { measured: Y, X; randomized: X }")
    assert (data.measured, data.randomized, data.cases) == (("X", "Y"), ("X",), 0)


def test_alike_rows_are_counted_and_keep_their_first_row_number():
    data = from_file(
        "Trial\nid;x;SOIL;Net Income\na;yes;Very good;1,5\n\nb;FALSE;NA;NA\nc;1;very_good;1,50\n"
    )
    assert counted(data) == {(0, 2, None): 1, (1, 1, 1.5): 2}
    assert [row_place(data, i)[1] for i in (0, 1)] == ["t.csv, row 5", "t.csv, row 3"]
    assert data.ignored_columns == ("id",)


def test_counts_clusters_weights_and_renamed_columns():
    table = "Y,X,n,village,w\n1,0,2,b,0.5\n1,1,3,b,0.5\n1,0,4,a,2\n0,0,0,a,1\n"
    data = from_file(table, 'columns: X = "Y"; count: n; cluster: "village"; weight: w')
    assert (data.measured, data.ignored_columns) == (("X",), ("X",))
    assert (data.counts.tolist(), data.clusters.tolist()) == ([4, 5], [0, 1])
    assert data.weights.tolist() == [2, 0.5]


def test_measured_chooses_among_the_columns():
    data = from_file("X,Y,U\n0,1,1\n", "measured: Y")
    assert (data.measured, data.ignored_columns) == (("Y",), ("X", "U"))


def test_stata_labels_name_levels_and_truths():
    labels = {"X": {1: "Yes", 2: "No"}, "Y": {0: "control"}, "soil": {1: "very good", 2: "poor"}}
    frame = pd.DataFrame({"X": [1, 2], "Y": [0, 1], "soil": [1, 2]})
    frame.to_stata(out := io.BytesIO(), write_index=False, value_labels=labels)
    assert counted(from_file(out.getvalue(), name="t.dta")) == {(1, 0, 1): 1, (0, 1, 0): 1}


def test_a_missing_indicator_follows_the_empty_cells():
    nodes = [*NODES, node("R", missing="Y")]
    assert counted(from_file("X,Y\n0,\n0,1\n", nodes=nodes)) == {(0, None, 1): 1, (0, 1, 0): 1}
    with pytest.raises(SgaError, match="row 3: `R` must be 1 just where `Y` is empty"):
        from_file("Y,R\n1,0\n,0\n", nodes=nodes)


def test_counts_match_pandas_on_a_wide_table():
    rng = np.random.default_rng(0)
    kinds = rng.choice([0, 1, np.nan], (40, 60))
    frame = pd.DataFrame(kinds[rng.integers(40, size=2000)]).add_prefix("n")
    data = from_file(frame.to_csv(index=False), nodes=[node(name) for name in frame])
    expected = frame.value_counts(dropna=False).sort_index()
    assert data.counts.tolist() == expected.tolist()
    firsts = frame.to_numpy()[data.first_rows - 2]
    np.testing.assert_array_equal(np.transpose(list(data.columns.values())), firsts)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "data d { X=2: 1; Z=0: 1; U=0: 1 }",
            "(?s)`X` cannot be `2`.*`Z` is not a node.*is latent",
        ),
        ("data d { X=1: 2.5 }", "2.5 is not a number of cases"),
        ("data d { X=1: 2 + 3 }", "ends in one number"),
        ("data d { X=1: 0 }", "no cases"),
        ("data d { soil=1: 1 }", "write one of `poor`"),
        ("data d { X=1: 1; selected: Y }", "`Y` is selected, but the data do not have it"),
        ("data d { X=1: 1; measured: Y }", "`measured` leaves out `X`"),
        ("data d { X=1: 1; count: n }", "there is no file"),
        ('data d from "t.csv" { X=1: 1 }', "both a file and rows"),
    ],
)
def test_faults_in_a_declaration(source, message):
    with pytest.raises(SgaError, match=message):
        read(source)


@pytest.mark.parametrize(
    ("table", "attributes", "message"),
    [
        ("X,Y\n0,1\n2,1\n0,maybe\n", "", "(?s)row 3, column `X`: `X` cannot be `2`.*row 4.*maybe"),
        ("X,U\n0,1\n", "", "`U`, which is latent"),
        ("X,Y\n0,1\n,1\n", "randomized: X", "row 3: `X` is randomized, but has no value"),
        ("X,treat\n0,1\n", 'columns: Y = "traet"', "did you mean `treat`"),
        ("X,n\n0,-1\n1,\n", "count: n", "(?s)row 2.*not a number of cases.*row 3.*is missing"),
        ("X,w\n0,0\n", "weight: w", "row 2, column `w`: the weight 0 is not above 0"),
        ("X,v\n0,Bo\n0,bo.\n", "cluster: v", "row 3.*`bo.` may or may not be the cluster `Bo`"),
        ("n,treat\n1,1\n", "count: n", "no column of t.csv is a measured node"),
    ],
)
def test_faults_in_a_file(table, attributes, message):
    with pytest.raises(SgaError, match=message):
        from_file(table, attributes)


def test_the_file_libraries_are_imported_late():
    script = "import sys, sgalang.data.rows, sgalang.data.answers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"clevercsv", "python_calamine", "pyreadstat", "xlsxwriter"} & set(loaded)
