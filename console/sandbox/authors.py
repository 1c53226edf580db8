"""People at work: keeps editing a generated estate, so that a console on it has news."""

import itertools
import random
from collections.abc import Callable
from dataclasses import replace

from console.sandbox.designs import Design, Designed
from console.sandbox.directory import ADMIN
from console.sandbox.estate import Estate
from console.sandbox.generate import OWNERS
from console.sandbox.model import Asset

_WAREHOUSE, _LAPTOP = "warehouse.example.com", "analyst-laptop.example.com"
_SAMPLE = 2000


class Authors:
    def __init__(self, estate: Estate, seed: int) -> None:
        self._estate = estate
        self._random = random.Random(seed)
        self._drafts: list[Asset] = []
        self._numbers = itertools.count(1)
        routine = (
            *(self._change_formula, self._change_sql, self._remove_security, self._publish),
            *(self._refresh, self._change_formula, self._move_connection, self._change_sql),
            *(self._change_formula, self._refresh, self._delete, self._restore_security),
        )
        # These happen once, or a long demo would have no sound data source left.
        accidents = (self._drop_column, self._delete_source)
        self._steps = itertools.chain(routine, accidents, itertools.cycle(routine))

    def step(self) -> None:
        """Make the next change."""
        with self._estate.lock:
            next(self._steps)()

    def _author(self) -> str:
        """Somebody who has been offboarded publishes no more."""
        gone = {user.name for user in self._estate.users.values() if user.role == "Unlicensed"}
        here = {name for _, name in self._estate.users} - gone
        return self._random.choice([name for name in OWNERS if name in here] or [ADMIN])

    def _pick(self, suits: Callable[[Design], object]) -> tuple[Asset, Design] | None:
        found = [
            (asset, design)
            for asset in itertools.islice(self._estate.all_assets.values(), _SAMPLE)
            if not asset.deleted
            and isinstance(asset.content, Designed)
            # Only generated assets have this calculation. The others must stay as described.
            and "Target" in (design := asset.content.design).calculations
            and suits(design)
        ]
        return self._random.choice(found) if found else None

    def _edit(self, suits: Callable[[Design], object], change: Callable[[Design], Design]) -> None:
        if picked := self._pick(suits):
            self._estate.edit(picked[0], change(picked[1]), by=self._author())

    def _change_formula(self) -> None:
        def adjust(design: Design) -> Design:
            caption, formula = next(iter(design.calculations.items()))
            base, factor = formula.partition(" * ")[0], 1 + next(self._numbers) / 100
            return replace(
                design, calculations=design.calculations | {caption: f"{base} * {factor:g}"}
            )

        self._edit(lambda design: design.calculations, adjust)

    def _change_sql(self) -> None:
        def narrow(design: Design) -> Design:
            start, _, rest = (design.sql or "").partition("DATE '")
            year = 2020 + (int(rest[:4]) + 1) % 5
            return replace(design, sql=f"{start}DATE '{year}{rest[4:]}")

        self._edit(lambda design: "DATE '" in (design.sql or ""), narrow)

    def _remove_security(self) -> None:
        self._edit(lambda d: d.security == "source", lambda d: replace(d, security="unused"))

    def _restore_security(self) -> None:
        self._edit(lambda d: d.security == "unused", lambda d: replace(d, security="source"))

    def _move_connection(self) -> None:
        self._edit(
            lambda d: not d.published and d.server in (_WAREHOUSE, _LAPTOP),
            lambda d: replace(d, server=_LAPTOP if d.server == _WAREHOUSE else _WAREHOUSE),
        )

    def _source_in_use(self) -> tuple[Asset, Design] | None:
        book = self._pick(lambda design: design.published)
        for source in self._estate.assets("datasource", book[0].site.content_url) if book else ():
            content = source.content
            if book and source.content_url == book[1].published and isinstance(content, Designed):
                return source, content.design
        return None

    def _drop_column(self) -> None:
        if picked := self._source_in_use():
            source, design = picked
            *kept, _ = design.columns.items()
            lighter = replace(design, columns=dict(kept), calculations={}, sql=None)
            self._estate.edit(source, lighter, by=self._author())

    def _delete_source(self) -> None:
        if picked := self._source_in_use():
            self._estate.delete(picked[0])

    def _refresh(self) -> None:
        if picked := self._pick(lambda design: design.extract):
            self._estate.refresh_extract(picked[0])

    def _publish(self) -> None:
        name, owner = f"Ad Hoc Analysis {next(self._numbers)}", self._author()
        self._drafts.append(self._estate.add("workbook", name, project="Sales", owner=owner))

    def _delete(self) -> None:
        self._estate.delete(self._drafts.pop())
