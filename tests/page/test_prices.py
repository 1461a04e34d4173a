from datetime import UTC, datetime

import pytest

from seekmend.core.errors import InputError
from seekmend.core.prices import Prices
from seekmend.core.profiles import MODELS
from seekmend.reports.ledger import load_prices
from tests.page.events import PEAK

OWN = """date = 2027-01-04
currency = "CNY"

[models."mine"]
hit = 1
miss = 2
output = 4
aliases = ["claude-*", "flash[1m]"]
"""


def test_every_name_that_deepseek_serves_has_a_price():
    assert all(Prices.built_in().rate(name, PEAK) for name in MODELS)


@pytest.mark.parametrize("name", ["", "gpt-5", "claude-opus-4", "deepseek-v9", "x/deepseek-flash"])
def test_other_names_are_not_guessed(name):
    assert Prices.built_in().rate(name, PEAK) is None


@pytest.mark.parametrize(
    ("moment", "miss"),
    [
        ("2026-11-02 00:59:59", 0.15),
        ("2026-11-02 01:00:00", 0.30),
        ("2026-11-02 03:59:59", 0.30),
        ("2026-11-02 04:00:00", 0.15),
        ("2026-11-06 09:59:59", 0.30),
        ("2026-11-06 10:00:00", 0.15),
        ("2026-11-07 02:00:00", 0.15),
        ("2026-11-08 07:00:00", 0.15),
    ],
)
def test_off_peak_is_half_price(moment, miss):
    time = datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()
    assert Prices.built_in().rate("deepseek-flash", time).miss * 1e6 == pytest.approx(miss)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_replaces_the_table(tmp_path, encoding):
    path = tmp_path / "prices.toml"
    path.write_text(OWN, encoding=encoding, newline="\r\n")
    prices = load_prices(path)
    assert prices.caveat == "Costs are estimates, in CNY, at the prices of 2027-01-04."
    assert prices.rate("claude-opus-4", 0).output == pytest.approx(4e-6)
    assert prices.billed_as("flash[1m]") == "mine"
    assert prices.rate("deepseek-flash", 0) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "missing required field `date`"),
        ('{"date": "today"}', "not TOML"),
        (OWN.replace("miss", "mis"), r'models\."mine".*unknown field `mis`'),
        (OWN.replace("= 4", "= -4"), r"\$\.output"),
        (OWN.replace("= 4", "= nan"), r"\$\.output"),
        (OWN.replace("= 4", "= inf"), r"\$\.output"),
        (OWN.replace("= 1\n", "= 3\n"), "`hit` costs more than `miss`"),
        (OWN.replace("CNY", "yuan"), "currency"),
        ("date = 'x'\nmodels = 3", "models"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_names_its_fault(tmp_path, text, cause):
    path = tmp_path / "prices.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"prices.toml: .*{cause}"):
        load_prices(path)


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"none\.toml"):
        load_prices(tmp_path / "none.toml")
