"""Tables as other programs save them, read through a whole model."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

import sgalang

SITES = 'population site from "{}" {{ param p = row.low + row.high }}\nquery q in each site = p'
TRIAL = 'param p ~ beta(1, 1)\nnode Y ~ bernoulli(p)\ndata d from "{}"\nquery q = p'


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def means(text, name):
    found = sgalang.loads(text.format(name)).run(only=["queries"]).queries
    return {name: pytest.approx(each.mean) for name, each in found.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_excels_encodings(encoding, tmp_path):
    (tmp_path / "t.txt").write_bytes("site\tlow\thigh\r\nCôte d’Ivoire\t1\t2\r\n".encode(encoding))
    assert means(SITES, "t.txt") == {"q.Côte d’Ivoire": 3}


@pytest.mark.parametrize(
    "table",
    [
        '"","low","high"\n"Kenya",1e-04,5e-04\n',
        "site,low,high,2019,2020,2021\nKenya,0.0001,0.0005,n/a,n/a,n/a\n",
        ",low,high,,\nKenya,0.0001,0.0005,East Africa,rural\n",
        "Low,,\nsite,low,high\nKenya,0.0001,0.0005\n",
        "site,Worms,\n,low,high\nKenya,0.0001,0.0005\n",
    ],
)
def test_headers(table, tmp_path):
    (tmp_path / "t.csv").write_text(table)
    assert means(SITES, "t.csv") == {"q.Kenya": 0.0006}


def test_years_are_a_header_where_no_column_is_read(tmp_path):
    (tmp_path / "t.csv").write_text("site,2019,2020\nKenya,n/a,none\nPeru,1,2\n")
    model = 'population site from "{}" {{ param p = 1 }}\nquery q in each site = p'
    assert list(means(model, "t.csv")) == ["q.Kenya", "q.Peru"]


@pytest.mark.parametrize(
    ("upper", "lower", "merged"),
    [
        (["site", "low", "high"], [], ["A1:A2", "B1:B2", "C1:C2"]),
        (["site", "Worms"], [None, "low", "high"], ["A1:A2", "B1:C1"]),
        (["site", "low", "Upper"], [None, None, "high"], ["A1:A2", "B1:B2"]),
    ],
)
def test_a_header_merged_over_two_rows(upper, lower, merged):
    book = openpyxl.Workbook()
    for row in (upper, lower, ["Kenya", 1, 2]):
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    assert means(SITES, "t.xlsx") == {"q.Kenya": 3}


def test_one_cause_gives_one_error(tmp_path):
    rows = "".join(f"s{at},{at} kg,2\n" for at in range(68))
    (tmp_path / "t.csv").write_text("site,low,high\n" + rows)
    with pytest.raises(sgalang.SgaError, match="67 more") as caught:
        means(SITES, "t.csv")
    assert len(caught.value.diagnostics) == 1


def test_formulas_need_their_values():
    def write(*value):
        with xlsxwriter.Workbook("t.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["site", "low", "high"])
            sheet.write_row(1, 0, ["Kenya", 1])
            sheet.write_formula("C2", "=B2*2", None, *value)

    write(2)
    assert means(SITES, "t.xlsx") == {"q.Kenya": 3}
    for save in (lambda: openpyxl.load_workbook("t.xlsx").save("t.xlsx"), write):
        save()
        with pytest.raises(sgalang.SgaError, match="C2 has never been computed"):
            means(SITES, "t.xlsx")


@pytest.mark.parametrize("ending", ["dta", "sav"])
@pytest.mark.parametrize(
    ("codes", "labels"),
    [([0, 1], {0: "M", 1: "F"}), ([2, 1], {1: "Yes", 2: "No"}), ([1, 0], {0: "T", 1: "F"})],
)
def test_value_labels(ending, codes, labels):
    frame = pd.DataFrame({"Y": [codes[0], *[codes[1]] * 7, np.nan]})
    getattr(pyreadstat, f"write_{ending}")(
        frame, f"t.{ending}", variable_value_labels={"Y": labels}
    )
    assert means(TRIAL, f"t.{ending}") == {"q": 0.8}


def test_a_latin_1_byte_in_a_label_of_stata_14(tmp_path):
    frame = pd.DataFrame({"Y": [0, 1, 1]})
    frame.to_stata("t.dta", version=118, write_index=False, variable_labels={"Y": "ni@o"})
    file = tmp_path / "t.dta"
    file.write_bytes(file.read_bytes().replace(b"ni@o", b"ni\xf1o"))
    assert means(TRIAL, "t.dta") == {"q": 0.6}


def test_statas_kinds_of_missing_value_in_a_csv(tmp_path):
    (tmp_path / "t.csv").write_text("id,Y\n1,1\n2,.a\n3,.z\n")
    assert means(TRIAL, "t.csv") == {"q": 2 / 3}


def test_a_path_on_a_windows_drive_is_named_as_written():
    with pytest.raises(sgalang.SgaError, match=r"(?s)cannot read C:/data/trial.csv.*beside"):
        means(TRIAL, r"C:\data\trial.csv")
