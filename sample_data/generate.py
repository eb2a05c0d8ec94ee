"""Writes the sample CSV files. They are made up, from a fixed seed."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
#: The mean income, in thousands, of the people who share each subset of (age, gender, job) with the
#: explained row; age is bit 0. From Mazzanti, "SHAP explained the way I wish someone explained it to me".
INCOME_GAME = [50, 40, 48, 39, 100, 85, 95, 83]


def income() -> pd.DataFrame:
    """Sixteen people in eight cells, with the cell totals that give INCOME_GAME."""
    cells, people = np.arange(8), np.array([1, 5, 1, 5, 1, 1, 1, 1])
    agrees = np.array([(cells & known) == known for known in range(8)])
    totals = np.linalg.solve(agrees, agrees @ people * INCOME_GAME).round().astype(int)
    return pd.DataFrame(
        {
            "age": [52, 26][cell & 1],
            "gender": ["male", "female"][cell >> 1 & 1],
            "job": ["clerk", "engineer"][cell >> 2],
            "income": (totals[cell] + person) // people[cell],
        }
        for cell in cells
        for person in range(people[cell])
    )


def loans(rng: np.random.Generator, n: int = 400) -> pd.DataFrame:
    age = rng.integers(21, 70, n)
    earnings = np.round(rng.lognormal(3.2 + age / 90, 0.35), 1)
    debt = np.round(earnings * rng.beta(2, 4, n), 1)
    home = rng.choice(["rent", "mortgage", "own"], n, p=[0.45, 0.35, 0.2])
    purpose = rng.choice(["car", "study", "business", "travel"], n)
    late = rng.poisson(0.7, n)
    years = np.where(rng.random(n) < 0.08, np.nan, np.round((age - 20) * rng.beta(2, 3, n)))
    risk = 6 * debt / earnings - earnings / 30 + 0.9 * late * (1 + (home == "rent")) + (purpose == "business") - 2.5
    columns = {"age": age, "income": earnings, "debt": debt, "home": home, "purpose": purpose}
    default = np.where(rng.logistic(size=n) < risk, "yes", "no")
    return pd.DataFrame(columns | {"late_payments": late, "years_employed": years, "default": default})


def houses(rng: np.random.Generator, n: int = 300) -> pd.DataFrame:
    area = np.round(rng.normal(110, 28, n).clip(35))
    rooms = np.round(area / 28 + rng.normal(0, 0.6, n)).clip(1)
    distance = np.round(rng.gamma(4, 2.5, n), 1)
    age = np.round((55 - 2 * distance + rng.normal(0, 14, n)).clip(0))
    price = np.round(90 + 2.4 * area + 6 * rooms - 5 * distance - 0.6 * age + rng.normal(0, 20, n))
    return pd.DataFrame({"area": area, "rooms": rooms, "distance": distance, "age": age, "price": price})


def traps(rng: np.random.Generator, homes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    width, depth = rng.integers(10, 41, 600), rng.integers(15, 61, 600)
    fertiliser, water = np.r_[100, 10 * rng.integers(0, 21, 99)], np.r_[50, 5 * rng.integers(0, 21, 99)]
    return {
        "flats": homes.assign(area_copy=homes.area)[["area", "area_copy", "rooms", "price"]][:100],
        "plots": pd.DataFrame({"width": width, "depth": depth, "area": width * depth}),
        "switches_on": pd.DataFrame(1, [0], list("abc")),
        "switches_off": pd.DataFrame(0, [0], list("abc")),
        "fields": pd.DataFrame({"fertiliser": fertiliser, "water": water}),
    }


def tables() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    people, borrowers, homes = income(), loans(rng), houses(rng)
    names = ["+".join(n for bit, n in enumerate(people.columns[:3]) if mask >> bit & 1) for mask in range(8)]
    return {
        "income": people,
        "income_row": people.iloc[-1:, :3],
        "income_game": pd.DataFrame({"coalition": names, "value": INCOME_GAME}),
        "loans": borrowers,
        "loan_row": borrowers[(borrowers.late_payments == 2) & (borrowers.home == "rent")].iloc[:1, :-1],
        "houses": homes,
        "house_row": homes.iloc[:1, :-1],
        **traps(rng, homes),
    }


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(HERE / f"{name}.csv", index=False, float_format="%g")
