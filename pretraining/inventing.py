"""Names and values for a graph that is made up."""

from __future__ import annotations

import random
from collections.abc import Callable
from datetime import date, timedelta
from functools import cache
from string import ascii_uppercase

from faker import Faker

from pretraining.schema import DATE, FLAG, ID, NUMBER

_FIRST_DAY, _DAYS = date(2019, 1, 1), 1100
_SCALES = (10, 100, 900, 90_000, 5_000_000)
_TRIES = 4


@cache
def _faker() -> Faker:
    return Faker("en_US", use_weighting=False)


class Inventor:
    def __init__(self, chance: random.Random) -> None:
        self._chance, self._faker, self._taken = chance, _faker(), set[str]()
        self._faker.seed_instance(chance.getrandbits(32))

    def names(self, style: str, count: int) -> list[str]:
        """Up to `count`, none of which it has given before."""
        invent, names = self._namer(style), list[str]()
        for name in (invent() for _ in range(_TRIES * count)):
            if name.lower() not in self._taken and len(names) < count:
                self._taken.add(name.lower())
                names.append(name)
        return names

    def values(self, form: str, relation_name: str) -> Callable[[], str]:
        """Makes the values of one relation, which are alike in size and spelling."""
        chance, faker, words = self._chance, self._faker, relation_name.lower()
        if form == NUMBER:
            low, high = (1900, 2025) if "year" in words else (1, chance.choice(_SCALES))
            places = chance.choice((0, 0, 1, 2)) if high < 1000 else 0
            return lambda: f"{chance.uniform(low, high):.{places}f}"
        if form == DATE:
            return lambda: str(_FIRST_DAY + timedelta(chance.randrange(_DAYS)))
        if form == FLAG:
            spellings = chance.choice((("true", "false"), ("yes", "no")))
            return lambda: chance.choice(spellings)
        if form == ID:
            return self._namer("code")
        by_word = {"mail": faker.email, "phone": lambda: faker.numerify("+44 #### ######"), "url": faker.url}
        return next((make for word, make in by_word.items() if word in words), faker.catch_phrase)

    def _namer(self, style: str) -> Callable[[], str]:
        chance, faker = self._chance, self._faker
        prefix = "".join(chance.choices(ascii_uppercase, k=chance.randint(2, 3)))
        return {
            "title": lambda: f"{faker.color_name()} {faker.last_name()}",
            "person": lambda: f"{faker.first_name()} {faker.last_name()}",
            "company": lambda: f"{faker.last_name()} {chance.choice(('Group', 'Ltd', 'Partners', 'Holdings', 'Inc'))}",
            "place": faker.city,
            "code": lambda: f"{prefix}-{chance.randrange(100, 10_000)}",
            "slug": lambda: f"{faker.last_name()}-{chance.choice(('api', 'core', 'db', 'worker', 'prod'))}".lower(),
        }[style]
