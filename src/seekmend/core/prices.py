"""What tokens cost, by a dated table. Every sum made from it is an estimate."""

import re
import tomllib
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from seekmend.core.errors import InputError
from seekmend.core.redact import printable

HOURS_A_WEEK = 168
# 1970 began on a Thursday.
_FIRST_WEEKDAY = 3

_Amount = Annotated[float, Meta(ge=0, le=1e9)]


class Rate(Struct, frozen=True, gc=False):
    """Money for one token."""

    hit: float
    miss: float
    output: float


class ModelPrice(Struct, frozen=True, forbid_unknown_fields=True):
    """Money for a million tokens."""

    hit: _Amount
    miss: _Amount
    output: _Amount
    #: Other names, or shell-style patterns, that are billed as this model.
    aliases: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.hit > self.miss:
            raise ValueError("`hit` costs more than `miss`")


class OffPeak(Struct, frozen=True, forbid_unknown_fields=True):
    factor: _Amount
    #: UTC, from Monday to Friday.
    peak_hours: frozenset[Annotated[int, Meta(ge=0, le=23)]]


class Prices(Struct, frozen=True, forbid_unknown_fields=True):
    date: Annotated[str, Meta(min_length=1, max_length=80)]
    models: dict[str, ModelPrice]
    currency: str = "USD"
    off_peak: OffPeak | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch("[A-Z]{3}", self.currency):
            raise ValueError("`currency` must be three capital letters, such as USD or CNY")

    @classmethod
    def parse(cls, text: str, source: object) -> Self:
        try:
            table = tomllib.loads(text)
            if "date" in table:
                table["date"] = printable(str(table["date"]))  # A bare TOML date is as good.
            # One at a time, as msgspec's own message would not name the model.
            models = table.get("models")
            for name, price in models.items() if isinstance(models, dict) else ():
                _check_model(name, price)
            return msgspec.convert(table, cls)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{source}: not TOML: {error}") from None
        except RecursionError:
            raise InputError(f"{source}: the TOML is nested too deeply") from None
        except ValueError as error:
            raise InputError(printable(f"{source}: not a price table: {error}")) from None

    @classmethod
    def built_in(cls) -> Self:
        name = "prices.toml"
        return cls.parse(files("seekmend.core").joinpath(name).read_text("utf-8"), name)

    @property
    def caveat(self) -> str:
        return f"Costs are estimates, in {self.currency}, at the prices of {self.date}."

    def money(self, amount: float) -> str:
        return f"{amount:,.{2 if amount >= 1 or not amount else 4}f} {self.currency}"

    def billed_as(self, model: str) -> str | None:
        """The table's name for this model, or None where it has no price."""
        if model in self.models:
            return model
        for name, price in self.models.items():
            if any(model == alias or fnmatchcase(model, alias) for alias in price.aliases):
                return name
        return None

    def rate(self, model: str, time: float) -> Rate | None:
        """It depends on `time` only through `hour_of_week`."""
        name = self.billed_as(model)
        if name is None:
            return None
        day, hour = divmod(hour_of_week(time), 24)
        scale = 1e-6
        if self.off_peak and (day >= 5 or hour not in self.off_peak.peak_hours):
            scale *= self.off_peak.factor
        price = self.models[name]
        return Rate(price.hit * scale, price.miss * scale, price.output * scale)


def hour_of_week(time: float) -> int:
    """From 0, on Monday at midnight UTC."""
    return (int(time) // 3600 + _FIRST_WEEKDAY * 24) % HOURS_A_WEEK


def _check_model(name: str, price: object) -> None:
    try:
        msgspec.convert(price, ModelPrice)
    except msgspec.ValidationError as error:
        raise ValueError(f'[models."{name}"]: {error}') from None
