"""Random sequences of every kind of change, against a model made of lists."""

from collections import Counter

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from console.client.audit import ListVersions
from console.client.holds import Release

users = st.sampled_from(["ana", "Ana", "ben", "o'neil", "søren"])
regions = st.sampled_from(["NA", "EMEA", None])
row = st.tuples(users, regions)
rows = st.lists(row, min_size=1, max_size=4)
keyed = st.lists(row, min_size=1, max_size=3, unique_by=lambda each: each[0])
steps = st.one_of(
    st.tuples(st.sampled_from(["replace", "append", "delete", "revocations"]), rows),
    st.tuples(st.sampled_from(["upsert", "update"]), keyed),
    st.tuples(st.sampled_from(["revoke", "release"]), users),
    st.tuples(st.just("delete_where"), regions),
    st.tuples(st.just("rollback"), st.integers(0, 9)),
    st.tuples(st.just("outside"), row),
)


class Model:
    def __init__(self, table, start):
        self.table, self.rows, self.held, self.versions = table, list(start), set(), {}

    def expect(self, result, rows):
        rows = [each for each in rows if each[0].lower() not in self.held]
        old, new = Counter(self.rows), Counter(rows)
        assert result.state == ("unchanged" if old == new else "verified"), result.message
        assert (result.added, result.removed) == ((new - old).total(), (old - new).total())
        for version in self.table.call(ListVersions(target=self.table.name)):
            self.versions.setdefault(version.id, rows if version.origin == "pushed" else self.rows)
        self.rows = rows

    def push(self, mode, rows, **settings):
        return self.table.push(rows, mode=mode, force=True, **settings)

    def replace(self, rows):
        self.expect(self.push("replace", rows), rows)

    def revocations(self, rows):
        kept = list((Counter(self.rows) & Counter(rows)).elements())
        self.expect(self.push("replace", rows, revocations_only=True), kept)

    def append(self, rows):
        self.expect(self.push("append", rows), self.rows + rows)

    def updated(self, rows):
        return [(user, dict(rows).get(user, region)) for user, region in self.rows]

    def update(self, rows):
        self.expect(self.push("update", rows, key=["username"]), self.updated(rows))

    def upsert(self, rows):
        added = [each for each in rows if each[0] not in dict(self.rows)]
        self.expect(self.push("upsert", rows, key=["username"]), self.updated(rows) + added)

    def delete(self, rows):
        self.expect(self.push("delete", rows), [each for each in self.rows if each not in rows])

    def delete_where(self, region):
        where = [f"region = {region}" if region else "region is null"]
        kept = [each for each in self.rows if each[1] != region]
        self.expect(self.push("delete", None, where=where), kept)

    def revoke(self, user):
        self.held.add(user.lower())
        self.expect(self.table.revoke(user, force=True).results[0], self.rows)

    def release(self, user):
        if user.lower() in self.held:
            self.held.remove(user.lower())
            self.table.call(Release(user=user, targets=[self.table.name]))

    def rollback(self, choice):
        if self.versions:
            version = sorted(self.versions)[choice % len(self.versions)]
            self.expect(self.table.roll_back(version), self.versions[version])

    def outside(self, row):
        values = ", ".join("NULL" if v is None else "'" + v.replace("'", "''") + "'" for v in row)
        self.table.write_outside(f"INSERT INTO {{}} VALUES ({values})")
        self.rows = [*self.rows, row]


@settings(
    max_examples=4,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(start=rows, sequence=st.lists(steps, min_size=12, max_size=12))
def test_the_server_matches_the_model(shared_site, start, sequence):
    model = Model(shared_site.table(start), start)
    for name, argument in sequence:
        getattr(model, name)(argument)
        assert model.table.holds(model.rows), (name, argument)
