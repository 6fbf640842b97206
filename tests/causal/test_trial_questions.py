"""Compliers, doses, and selection after treatment, on simulated rows."""

import numpy as np
import pytest

import sgalang

INSTRUMENT = """
node Z, D, Y
edge Z -> D { increasing: true }
edge D -> Y
edge D <-> Y
data d from "d.csv"
identify q = E(Y[D=1] - Y[D=0] | D[Z=1] == 1, D[Z=0] == 0)
"""
DOSE = """
node soil, dose, crop
edge soil -> dose -> crop
edge soil -> crop
data d from "d.csv"
identify q = E(crop[dose=2] - crop[dose=1])
"""


@pytest.fixture
def asked(tmp_path):
    def answer(text, **tables):
        for name, columns in tables.items():
            rows = np.column_stack(list(columns.values()))
            np.savetxt(
                tmp_path / f"{name}.csv", rows, "%.6f", ",", header=",".join(columns), comments=""
            )
        (tmp_path / "m.sga").write_text(text)
        return sgalang.load(tmp_path / "m.sga").run().identify["q"]

    return answer


def trial(pull):
    rng = np.random.default_rng(0)
    z, keen = rng.integers(2, size=4000), rng.normal(size=4000)
    d = 1 * (keen + pull * z > 0.5)
    return {"Z": z, "D": d, "Y": 2 * d + 3 * keen + rng.normal(size=4000)}


def test_the_effect_among_compliers_is_two_stage_least_squares(asked):
    rows = trial(1)
    z, d, y = (each - each.mean() for each in rows.values())
    slope = z @ y / (z @ d)
    found = asked(INSTRUMENT, d=rows)
    assert found.estimate == pytest.approx(slope) and not found.warnings
    error = np.linalg.norm(z * (y - slope * d)) / (z @ d)
    assert found.standard_error == pytest.approx(error, rel=0.01)


def test_a_weak_or_invalid_instrument(asked):
    assert "Weak instrument" in asked(INSTRUMENT, d=trial(0.02)).warnings[0]
    for text in (f"{INSTRUMENT}edge Z -> Y", INSTRUMENT.replace("{ increasing: true }", "")):
        assert asked(text, d=trial(1)).identified == 0


@pytest.mark.parametrize("randomized", [False, True])
def test_a_curved_response_to_a_dose(asked, randomized):
    rng = np.random.default_rng(0)
    soil = rng.normal(size=5000)
    dose = rng.uniform(0, 3, 5000) + (not randomized) * 0.3 * soil
    rows = {"soil": soil, "dose": dose, "crop": np.sin(dose) + soil + rng.normal(0, 0.3, 5000)}
    text = DOSE.replace('.csv"', '.csv" { randomized: dose }') if randomized else DOSE
    found = asked(text, d=rows)
    assert found.standard_error < 0.06
    assert found.estimate == pytest.approx(np.sin(2) - np.sin(1), abs=3 * found.standard_error)
    beyond = asked(text.replace("dose=2", "dose=9"), d=rows)
    assert beyond.estimate is None and "outside the range" in beyond.notes[-1]


def test_selection_after_treatment_is_undone_by_a_full_record_of_its_cause(asked):
    rng = np.random.default_rng(0)
    drug, frail, *chance = rng.random((5, 60_000))
    drug = drug < 0.5
    rash = chance[0] < 0.1 + 0.8 * drug * frail
    cured, stays = chance[1] < 0.3 + 0.4 * drug - 0.3 * frail, chance[2] < 1 - 0.9 * rash
    text = """
    node drug, rash, cured, stays
    edge drug -> rash -> stays
    edge drug -> cured
    edge rash <-> cured
    data finishers from "a.csv" { selected: stays }
    data everyone from "b.csv"
    identify q = ate(drug, cured)
    """
    finishers = {
        "drug": drug[stays],
        "rash": rash[stays],
        "cured": cured[stays],
        "stays": stays[stays],
    }
    found = asked(text, a=finishers, b={"drug": drug, "rash": rash})
    assert found.estimate == pytest.approx(0.4, abs=0.015)
    assert asked(text + "edge cured -> stays").identified == 0
