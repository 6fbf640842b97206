import csv
import io

import openpyxl
import pandas as pd
import pytest

from sgalang.data.cells import Labelled, text
from sgalang.data.export import csv_bytes
from sgalang.data.sites import read_sites
from sgalang.data.table import read_table
from sgalang.diagnostics import SgaError, Source, Span
from sgalang.files import Files
from sgalang.syntax import ast

SPAN = Span(Source("model.sga", "x"), 0, 1)


def file_of(content, name):
    content = content.encode() if isinstance(content, str) else content
    return Files("model.sga", lambda path, most: content), ast.Text(name, span=SPAN)


def read(content, name="t.csv"):
    return read_table(*file_of(content, name), ["X", "Y"])


def numbers(table, header="Y"):
    column = table.column(header)
    return table.convert(column, lambda cell: table.number(column, cell)).tolist()


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("X,Y\n0,0.5\n1,1250\n", [2, 3]),
        ("\ufeffx;y\r\n0;0,5\r\n1;1.250\r\n", [2, 3]),
        ("X\tY\r0\t50%\r1\t1 250", [2, 3]),
        ('Trial, 2024\n\n X , Y \n0, ".5"\n,\n  \n1,"1,250"\n\n', [4, 7]),
        ("sep=;\nX;Y;\n0;0,5;\n1;1,25E3;\n", [3, 4]),
        ("X,Y\n0,0.5,\n1,1250,\n", [2, 3]),
        ('note,X,Y\n"two\nlines",0,0.5\nb,1,1250\n', [2, 3]),
    ],
)
def test_files_as_people_save_them(content, rows):
    table = read(content)
    assert (numbers(table, "X"), numbers(table)) == ([0, 1], [0.5, 1250])
    assert table.rows.tolist() == rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("X,Y\n0,1.234\n1,2.500\n", [1.234, 2.5]),
        ("X;Y\n0;1,234\n1;0,5\n", [1.234, 0.5]),
        ("X;Y\n0,5;1,234\n1;2\n", [1.234, 2]),
        ("X;Y\n0;1.234\n1;1.234.567\n", [1234, 1234567]),
        ('X,Y\n0,"1,234.5"\n1,"12,34,567"\n', [1234.5, 1234567]),
        ("X;Y\n0;−0.7\n1;0,7\n", [-0.7, 0.7]),
    ],
)
def test_the_file_settles_its_decimal_mark(content, expected):
    assert numbers(read(content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("X;Y\n0;7\n1;1.234\n", "row 3, column `Y`: `1.234` could be a decimal or the number 1234"),
        ('X,Y\n0,"1,234"\n', "`1,234` could be a decimal"),
        ("X,Y\n0,500\n1,1.200\n", "`1.200` could be a decimal"),
        ("X;Y\n0.5;1.234\n", "`1.234` could be a decimal"),
        ("X;Y\n0;0.5\n0;0,5\n0;1,234\n", "`1,234` could be a decimal"),
        ("X,Y\n0,12 kg\n1,12 kg\n", r"row 2, column `Y`: `12 kg` is not a number \(and in 1 more"),
        ("X,Y\n0,1e999\n", "too large"),
        ("X,Y\n0,1\n1,0,5\n", "row 3: 3 cells, but the rows above have 2"),
        ("X,Y,Z\n0,1,\n1,0,5,\n", "row 3: 4 cells"),
        ("X,Y\n0,1\n1\n", "row 3: 1 cell,"),
        ('X,Y\n0,1\n1,"2\n0,1\n', "row 3: a quoted cell"),
        ("id,X,Y\na,0,1\nb,1,2\nTotal,1,3\n", "row 4: `Total` looks like a summary"),
        ("X,Y,Y\n0,1,2\n", "2 columns named `Y`"),
        ("0,1\n1,1\n", "no header row that names any of `X`, `Y`"),
        ("", "no header row"),
        ("X,Y\n,\n", "no rows below its header"),
        ("X,Y\n0,1\n".encode("utf-16-le"), "null bytes"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(content, message):
    with pytest.raises(SgaError, match=message):
        numbers(read(content))


@pytest.mark.parametrize("name", ["t.xlsx", "t.dta"])
def test_a_damaged_file_is_named(name):
    with pytest.raises(SgaError, match=f"cannot read {name} as"):
        read(b"X,Y\n0,1\n" * 40, name)


def test_the_cell_limit(monkeypatch):
    monkeypatch.setattr("sgalang.data.table.MAX_CELLS", 10)
    with pytest.raises(SgaError, match="limit of 10 cells"):
        read("X,Y\n" + "0,1\n" * 6)


def test_a_workbook_keeps_row_numbers_merged_cells_and_errors():
    rows = [[], [None, "Trial"], [None, "X", "Y"], [None, True, 1.234], [None, None, "#DIV/0!"]]
    table = read(workbook("B4:B5", Notes=[["X"], ["Y"]], Rows=rows), "t.xlsx")
    assert [table.column("X")[i] for i in (0, 1)] == ["TRUE", "TRUE"]
    assert table.column("Y")[0] == 1.234
    with pytest.raises(SgaError, match="row 5, column `Y`: `#DIV/0!` is not a number"):
        numbers(table)


def test_one_of_several_sheets_must_be_chosen():
    content = workbook(Old=[["Y"], [1]], New=[["Y"], [2]])
    with pytest.raises(SgaError, match=r'say which: "t\.xlsx#Old"'):
        read(content, "t.xlsx")
    with pytest.raises(SgaError, match="no sheet `Newer`"):
        read(content, "t.xlsx#Newer")
    assert numbers(read(content, "t.xlsx#new")) == [2]


def test_stata_keeps_labels_and_typed_decimals():
    frame = pd.DataFrame({"X": [1, 2], "Y": pd.Series([0.1, None], dtype="float32")})
    frame.to_stata(out := io.BytesIO(), write_index=False, value_labels={"X": {1: "yes"}})
    table = read(out.getvalue(), "t.dta")
    assert table.column("X").cells == (Labelled(1, "yes"), 2)
    assert table.column("Y").cells == (0.1, ".")
    assert table.rows.tolist() == [1, 2]


def test_sites():
    content = "Reach by country\n\nCountry;Low Bound\nCo\u0302te d'Ivoire;0,25\nNA;\n"
    ivory, namibia = read_sites(*file_of(content, "sites.csv"))
    assert (ivory.name, namibia.name) == ("Côte d'Ivoire", "NA")
    low = ast.Name("low_bound", "row", span=SPAN)
    assert ivory.number(low) == 0.25
    with pytest.raises(SgaError, match="row 5, column `Low Bound`: it is empty"):
        namibia.number(low)
    with pytest.raises(SgaError, match="no column `high`"):
        ivory.number(ast.Name("high", "row", span=SPAN))


def test_sites_need_names_of_their_own():
    with pytest.raises(SgaError, match=r"(?s)row 3: this site has no name.*row 4: `kenya`.* row 2"):
        read_sites(*file_of("site,low\nKenya,1\n,2\nkenya,3\n", "sites.csv"))


def test_exported_text_is_never_a_formula():
    content = csv_bytes(["=a", "b"], [["@x", -0.1 - 0.2], ["Côte, d'Ivoire", None]])
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig")))) == [
        ["'=a", "b"],
        ["'@x", "-0.30000000000000004"],
        ["Côte, d'Ivoire", ""],
    ]
    assert text(read(csv_bytes(["X", "Y"], [["é", 1]])).column("X")[0]) == "é"
