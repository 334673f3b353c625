import pytest

from app.labfiles import Expected, match_names


@pytest.mark.parametrize(
    "name",
    ["Al₂O₃", "AL2O3 (%)", " al2o3 ", "Al2O3 %", "%Al2O3", "Al2O3, %", "al2o3_pct", "Ａｌ２Ｏ３（％）", "ai-101.pv"],
)
def test_spellings_of_a_name_find_the_variable(name):
    assert match_names([name, "MgO"], [Expected("Al2O3", aliases=("AI-101.PV",))]) == {name: "Al2O3"}


@pytest.mark.parametrize(
    ("given", "declared", "matched"),
    [
        (["CO", "Co (ppm)", "co"], ["Co", "CO"], {"CO": "CO", "Co (ppm)": "Co"}),
        (["CO", "Co"], ["Co"], {"Co": "Co"}),
        (["CaO (free)"], ["CaO"], {}),
        (["TI_1_12", "size -40"], ["TI_11_2", "size 40"], {}),
    ],
)
def test_different_analytes_stay_apart(given, declared, matched):
    assert match_names(given, [Expected(name) for name in declared]) == matched
