"""Security models with a plain Python reading of each, which shares no code with tabops's own.

A table is a list of dicts. A rule takes a person and a joined row, whose keys are `Table.column`,
and gives True, False or None for NULL.
"""

import operator
import random
from dataclasses import dataclass, field
from xml.sax.saxutils import quoteattr

from tableauhyperapi import Inserter, TableName

from console.access.rows import Person, row_filter
from console.documents.inspector import inspect_xml
from tests.support import markup
from tests.support.cases import MODELS, case_rows, model_xml

STAFF = [
    Person("ana.silva", "Ana Silva", "CORP", frozenset({"Sales EMEA"})),
    Person("ben.okafor", "Ben Okafor", "CORP", frozenset({"Sales NA"})),
    Person("chloe.martin", "Chloe Martin", "CORP", frozenset()),
    Person("dev.patel", "Dev Patel", "CORP", frozenset()),
    Person("erin.walsh", "Erin Walsh", "CORP", frozenset({"Sales EMEA", "Sales NA"})),
    Person("joana.silva", "Joana Silva", "CORP", frozenset()),
    Person("nobody", "No Body", "CORP", frozenset()),
]
BY_REGION = [("Entitlement", "Fact.region", operator.eq, "region")]
BY_ROLE = [
    ("RoleRegion", "Fact.region", operator.eq, "region"),
    ("Entitlement", "RoleRegion.role", operator.eq, "role"),
]


@dataclass
class Secured:
    xml: bytes
    tables: dict
    rule: object
    # Each table after the facts, a column of an earlier one, and how its own column compares.
    links: list = field(default_factory=lambda: BY_REGION)
    is_inner: bool = False

    @property
    def model(self):
        return row_filter(inspect_xml(self.xml))

    def joined(self):
        rows = [{"Fact": fact} | _named("Fact", fact) for fact in self.tables["Fact"]]
        for name, earlier, compare, column in self.links:
            rows = [
                row | {name: each} | _named(name, each)
                for row in rows
                for each in [
                    other
                    for other in self.tables[name]
                    if strict(compare)(row.get(earlier), other[column])
                ]
                or ([] if self.is_inner else [{}])
            ]
        return rows

    def visible(self, person, table="Fact"):
        """The rows of a table that take part in something that the person sees."""
        seen = (row[table] for row in self.joined() if self.rule(person, row))
        return {tuple(each.values()) for each in seen if each}

    def load(self, connection):
        """Put every table into Hyper, and return those that are not the facts."""
        loaded = {}
        for name, rows in self.tables.items():
            table = loaded["Extract", name] = TableName("pg_temp", name)
            types = {"level": "BIGINT"}
            columns = ", ".join(f'"{each}" {types.get(each, "TEXT")}' for each in rows[0])
            connection.execute_command(f"DROP TABLE IF EXISTS {table}")
            connection.execute_command(f"CREATE TEMPORARY TABLE {table.name} ({columns})")
            with Inserter(connection, table) as inserter:
                inserter.add_rows([list(row.values()) for row in rows])
                inserter.execute()
        del loaded["Extract", "Fact"]
        return loaded

    def read_back(self, connection, name):
        columns = list(self.tables[name][0])
        rows = connection.execute_list_query(f'SELECT * FROM pg_temp."{name}"')
        self.tables[name] = [dict(zip(columns, row, strict=True)) for row in rows]


def _named(table, row):
    return {f"{table}.{column}": value for column, value in row.items()}


def strict(function):
    return lambda *values: None if None in values else function(*values)


def _user(row):
    return row.get("Entitlement.username")


_CASE_RULES = {
    "plain": lambda who, row: _user(row) == who.name,
    "roles": lambda who, row: _user(row) == who.name,
    "manager": lambda who, row: who.name in (_user(row), row.get("Entitlement.manager")),
    "domain": lambda who, row: _user(row) == f"{who.domain}\\{who.name}",
    "email": lambda who, row: (_user(row) or "").lower() == f"{who.name.lower()}@example.com",
    "list": lambda who, row: who.name in (row.get("Entitlement.usernames") or "").split(","),
    "fullname": lambda who, row: row.get("Entitlement.full_name") == who.full_name,
    "groups": lambda who, row: row.get("Entitlement.group_name") in who.groups,
    "owner": lambda who, row: who.name in (_user(row), row["Fact.rep"]),
    "nofilter": lambda who, row: True,
    "sparse": lambda who, row: (
        _user(row) == who.name and row["Entitlement.region"] in (None, row["Fact.region"])
    ),
}


def case_model(name):
    """A model of the case folder with its usual rows, all as text."""
    links = {
        "roles": BY_ROLE,
        "sparse": [("Entitlement", "Fact.order_date", operator.ge, "valid_from")],
    }.get(name, BY_REGION)
    tables = {}
    for table, file in zip(("Fact", "Entitlement", "RoleRegion"), MODELS[name], strict=False):
        header, rows = case_rows(file)
        tables[table] = [dict(zip(header, row, strict=True)) for row in rows]
    return Secured(model_xml(name), tables, _CASE_RULES[name], links)


COLUMNS = {
    "Fact": ["order_id", "region", "rep"],
    "Entitlement": ["username", "manager", "names", "level", "role", "area"],
    "RoleRegion": ["granted", "place"],
}


def written_model(formula, *parts, has_roles=False, is_inner=False, rule=None):
    """The XML of a model over COLUMNS. `rule` takes the place of a filter that keeps true."""
    ties = [("Fact", "region", "Entitlement", "area")]
    if has_roles:
        ties = [
            ("Fact", "region", "RoleRegion", "place"),
            ("RoleRegion", "granted", "Entitlement", "role"),
        ]
    names = ["Fact", *(tie[2] for tie in ties)]
    tables = {name: markup.table(name, f"[Extract].[{name}]") for name in names}
    relation, graph = tables["Fact"], ""
    if is_inner:
        for left, left_key, right, right_key in ties:
            keys = f"[{left}].[{left_key}]", f"[{right}].[{right_key}]"
            relation = markup.join(relation, tables[right], *keys)
    else:
        relation = f"<relation type='collection'>{''.join(tables.values())}</relation>"
        graph = object_graph(tables, ties)
    calculation = (
        "<column name='[Allowed]' datatype='boolean'>"
        f"<calculation class='tableau' formula={quoteattr(formula)}/></column>"
    )
    xml = markup.source(
        *(calculation, *parts, markup.keep("Allowed") if rule is None else rule, graph),
        connections=markup.connection(kind="hyper", server="", dbname="Data/data.hyper"),
        relation=relation,
        columns={name: COLUMNS[name] for name in names},
    )
    level = "[level]</local-name><parent-name>[Entitlement]</parent-name><local-type>"
    return xml.replace(f"{level}string", f"{level}integer").encode()


def object_graph(tables, ties):
    objects = "".join(
        f"<object id='{name}'><properties context=''>{relation}</properties></object>"
        for name, relation in tables.items()
    )
    links = "".join(
        f"<relationship><expression op='='><expression op='[{a}]'/><expression op='[{b}]'/>"
        f"</expression><first-end-point object-id='{left}'/>"
        f"<second-end-point object-id='{right}'/></relationship>"
        for left, a, right, b in ties
    )
    return (
        f"<object-graph><objects>{objects}</objects>"
        f"<relationships>{links}</relationships></object-graph>"
    )


def _and(left, right):
    return False if False in (left, right) else None if None in (left, right) else True


def _or(left, right):
    return True if True in (left, right) else None if None in (left, right) else False


def _split(text, mark, number):
    pieces = text.split(mark)
    return pieces[number - 1 if number > 0 else number] if abs(number) <= len(pieces) else ""


class RandomModels:
    """Formulas as pairs of their text and their meaning. Every letter in them is a small one."""

    REGIONS = ("emea", "na", "apac")
    ROLES = ("analyst", "director", "intern")
    # More people than tabops would try one by one, some with a name that is part of another's.
    PEOPLE = tuple(
        Person(
            name,
            f"{name} smith",
            "corp" if number % 3 else "lab",
            frozenset(group for bit, group in enumerate(("east", "west")) if number >> bit & 1),
        )
        for number, name in enumerate(["ana", "joana", "an", "bo", *(f"u{n}" for n in range(20))])
    )

    def __init__(self, seed, reads_facts=False):
        self._random, self._reads_facts = random.Random(seed), reads_facts
        self._pick = self._random.choice
        self._calculations = []

    def secured(self):
        has_roles, is_inner = self._pick([False, True]), self._pick([False, False, True])
        text, rule = self._combine(self._pick(["AND", "OR"]), self._naming(), self._boolean(3))
        xml = written_model(text, *self._calculations, has_roles=has_roles, is_inner=is_inner)
        links = [("Entitlement", "Fact.region", operator.eq, "area")]
        tables = {
            "Fact": [
                {"order_id": f"{region}{n}", "region": region, "rep": self._name()}
                for region in (*self.REGIONS, "moon")
                for n in range(2)
            ],
            "Entitlement": [self._entitlement() for _ in range(14)],
        }
        if has_roles:
            links = [
                ("RoleRegion", "Fact.region", operator.eq, "place"),
                ("Entitlement", "RoleRegion.granted", operator.eq, "role"),
            ]
            tables["RoleRegion"] = [
                {"granted": self._pick(self.ROLES), "place": self._pick([*self.REGIONS, None])}
                for _ in range(5)
            ]
        return Secured(xml, tables, rule, links, is_inner)

    def _name(self):
        return self._pick([each.name for each in self.PEOPLE[:6]] + [None])

    def _entitlement(self):
        who = self._pick(self.PEOPLE[:6])
        spelled = [who.name] * 3 + [f"{who.domain}\\{who.name}", f"{who.name}@x.org", who.full_name]
        return {
            "username": self._pick([*spelled, None]),
            "manager": self._name(),
            "names": ",".join(filter(None, (self._name() for _ in range(3)))) or None,
            "level": self._pick([0, 1, 2, 3, None]),
            "role": self._pick([*self.ROLES, None]),
            "area": self._pick([*self.REGIONS, None]),
        }

    @staticmethod
    def _apply(template, function, *parts):
        text = template.format(*(text for text, _ in parts))
        return text, lambda who, row: function(*(meaning(who, row) for _, meaning in parts))

    def _combine(self, word, left, right):
        return self._apply(f"({{}} {word} {{}})", _and if word == "AND" else _or, left, right)

    @staticmethod
    def _column(name, table="Entitlement"):
        return f"[{name}]", lambda who, row: row.get(f"{table}.{name}")

    @staticmethod
    def _constant(value):
        return f'"{value}"' if isinstance(value, str) else str(value), lambda who, row: value

    def _naming(self):
        name = "USERNAME()", lambda who, row: who.name
        user, names = self._column("username"), self._column("names")
        spelled = [
            name,
            ("FULLNAME()", lambda who, row: who.full_name),
            ('USERDOMAIN() + "\\" + USERNAME()', lambda who, row: f"{who.domain}\\{who.name}"),
            ('LOWER(USERNAME()) + "@x.org"', lambda who, row: f"{who.name}@x.org"),
        ]
        equal, listed = strict(operator.eq), strict(lambda cell, who: f",{who}," in f",{cell},")
        choices = [
            ("{} = {}", equal, user, self._pick(spelled)),
            ("{} == {}", equal, name, self._column("manager")),
            ("ISUSERNAME({0})", equal, self._text(1), name),
            ("ISFULLNAME({0})", equal, user, spelled[1]),
            ('CONTAINS("," + {} + ",", "," + {} + ",")', listed, names, name),
            ("CONTAINS({}, {})", strict(operator.contains), names, name),
            ("FIND({}, {}) > 0", strict(operator.contains), names, name),
            ("STARTSWITH({}, {})", strict(str.startswith), user, name),
            ("ENDSWITH({}, {})", strict(str.endswith), user, name),
        ]
        if self._reads_facts:
            choices += [("{} = {}", equal, self._column("rep", "Fact"), name)]
        template, function, *parts = self._pick(choices)
        return self._apply(f"({template})", function, *parts)

    def _boolean(self, depth):
        if not depth:
            return self._pick([self._naming, self._naming, self._test])()

        def inner():
            return self._boolean(self._random.randrange(depth))

        def named():
            text, meaning = inner()
            name = f"Step {len(self._calculations)}"
            self._calculations.append(markup.calculation(name, f"// a step\n{text}"))
            return f"[{name}]", meaning

        return self._pick(
            [
                lambda: self._combine("AND", inner(), inner()),
                lambda: self._combine("OR", inner(), inner()),
                lambda: self._apply("(NOT {})", strict(operator.not_), inner()),
                lambda: self._apply(
                    "IF {} THEN {} ELSEIF {} THEN {} END",
                    lambda a, b, c, d: b if a else d if c else None,
                    *(inner() for _ in range(4)),
                ),
                lambda: self._apply(
                    "(IF {} THEN 1 ELSEIF {} THEN 0 ELSE 1 END = 1)",
                    lambda a, b: bool(a or not b),
                    *(inner(), inner()),
                ),
                lambda: self._apply(
                    "IIF({}, {}, {})",
                    lambda a, b, c: None if a is None else b if a else c,
                    *(inner() for _ in range(3)),
                ),
                lambda: self._apply(
                    'CASE {} WHEN "analyst" THEN {} WHEN "director" THEN TRUE ELSE {} END',
                    lambda role, a, b: {"analyst": a, "director": True}.get(role, b),
                    *(self._column("role"), inner(), inner()),
                ),
                lambda: self._apply("IFNULL({}, TRUE)", lambda a: a is not False, inner()),
                named,
            ]
        )()

    def _test(self):
        group, level = self._pick(["east", "west"]), self._column("level")
        sign, compare = self._pick([("<", operator.lt), (">=", operator.ge), ("!=", operator.ne)])
        choices = [
            (f"ISMEMBEROF('{group}')", lambda who, row: group in who.groups),
            self._apply("ISNULL({})", lambda value: value is None, self._text(1)),
            self._apply("({} = {})", strict(operator.eq), self._text(2), self._text(1)),
            self._apply("({} <> {})", strict(operator.ne), self._text(1), self._text(0)),
            self._apply(f"({{}} + 1 {sign} 3)", strict(lambda n: compare(n + 1, 3)), level),
            self._apply("(ZN({}) * 2 < 3)", lambda n: (n or 0) * 2 < 3, level),
            self._apply("(LEN({}) > 3)", strict(lambda text: len(text) > 3), self._text(1)),
            self._apply('({} IN ("ana", "bo"))', strict(("ana", "bo").__contains__), self._text(1)),
        ]
        if self._reads_facts:
            sides = self._column("region", "Fact"), self._column("area")
            choices += [self._apply("({} = {})", strict(operator.eq), *sides)]
        return self._pick(choices)

    def _text(self, depth):
        if not depth:
            columns = [self._column(name) for name in ("username", "manager", "names")]
            name = "USERNAME()", lambda who, row: who.name
            return self._pick([*columns, *columns, name, self._constant("ana")])
        text, level = self._text(depth - 1), self._column("level")
        template, function, *more = self._pick(
            [
                ("TRIM(' ' + {})", strict(str.strip)),
                ("LOWER(UPPER({}))", strict(str.lower)),
                ("LEFT({}, {})", strict(lambda text, n: text[:n]), level),
                ("RIGHT({}, 3)", strict(lambda text: text[-3:])),
                ("MID({}, 3)", strict(lambda text: text[2:])),
                ("MID({}, 2, {})", strict(lambda text, n: text[1 : 1 + n]), level),
                ("REPLACE({}, 'jo', '')", strict(lambda text: text.replace("jo", ""))),
                ("SPLIT({}, '@', 1)", strict(lambda text: _split(text, "@", 1))),
                ("SPLIT({}, ',', -2)", strict(lambda text: _split(text, ",", -2))),
                ("('u' + STR({1}))", lambda _, n: None if n is None else f"u{n}", level),
                ("IFNULL({}, {})", lambda a, b: b if a is None else a, self._text(0)),
            ]
        )
        return self._apply(template, function, text, *more)
