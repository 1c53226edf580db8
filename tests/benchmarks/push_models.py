"""Entitlements of any size for three models of the case folder, with four rows to a person."""

import csv

from console.sandbox import Sandbox
from console.sandbox.model import luid
from tests.support.cases import pack

# The case model behind each kind of filter, and the most time that a push may take under it, as a
# share of the script's.
MODELS = {"equality": ("plain", 0.6), "role chain": ("roles", 1.5), "list": ("list", 1.5)}
_HEADERS = {
    "plain": ("username", "region"),
    "roles": ("username", "role"),
    "list": ("usernames", "region"),
}
_KEYS = 2000
_REGIONS_A_ROLE = _NAMES_A_LIST = 5


class Feed:
    datasource_id = luid("file", "Secured.tdsx")

    def __init__(self, name, rows):
        self.model, self.rows = MODELS[name][0], rows
        with Sandbox(users=rows // 4) as sandbox:
            self.people = [user for _, user in sandbox.estate.users][: rows // 4]

    def serve_from(self, folder):
        """Pack the data source, and return the options of a sandbox that has it and the people."""
        files = ["facts.csv", self.write(folder / "first.csv", 0)]
        if self.model == "roles":
            regions = (
                (f"key{role}", f"region{(role * 7 + n) % _KEYS}")
                for role in range(_KEYS)
                for n in range(_REGIONS_A_ROLE)
            )
            files.append(_write(folder / "roles.csv", ("role", "region"), regions))
        (content := folder / "site").mkdir()
        with Sandbox() as sandbox:
            pack(sandbox, self.model, folder / "Secured.tdsx", *files).rename(
                content / "Secured.tdsx"
            )
        return "--content", str(content), "--users", str(self.rows // 4)

    def write(self, path, turn):
        """Each turn gives one row in a hundred another key."""
        people, names = self.people, _NAMES_A_LIST if self.model == "list" else 1

        def row(n):
            cell = ",".join(people[(n // 4 + k * (n % 97 + 1)) % len(people)] for k in range(names))
            return cell, f"key{(n + (turn * 4 if n % 100 == 0 else 0)) % _KEYS}"

        return _write(path, _HEADERS[self.model], map(row, range(self.rows)))


def _write(path, header, rows):
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
    return path
