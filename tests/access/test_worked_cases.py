"""The worked cases of Tableau's order of decision, through REST and through the Repository.

Each case has a Kim, groups and projects of its own on one site. It yields its questions as
(item, capability, answer, deciding step), with the user's name last unless it is Kim.
"""

import pytest

from console.sandbox import Sandbox
from console.sandbox.designs import Design
from tests.support.access import access, findings_on, sweep, who
from tests.support.engine import tabops_in
from tests.support.estate import connect, in_the_past
from tests.support.sandbox import repository_for


class Case:
    def __init__(self, sandbox, name):
        self.sandbox, self.estate, self.rules = sandbox, sandbox.estate, sandbox.permissions
        self.kim, self.a, self.b, self.c = (f"{each}-{name}" for each in ("kim", "A", "B", "C"))
        self.top, self.parent, self.p = name, f"{name}/Parent", f"{name}/Parent/P"
        self.estate.add_group(self.a, [self.kim])
        self.estate.add_group(self.b, [self.kim])
        self.estate.add_group(self.c, [])
        self.w = self.estate.add("workbook", f"W-{name}", project=self.p, owner="author")
        self.s = self.estate.add("datasource", f"S-{name}", project=self.p, owner="author")

    def role(self, role):
        self.estate.add_user(self.kim, role=role)

    def kims_workbook(self):
        return self.estate.add("workbook", f"Own-{self.top}", project=self.p, owner=self.kim)

    def hidden_tabs(self):
        self.rules.allow(self.w, "Read", group=self.a)
        self.rules.show_tabs(self.w, False)
        self.rules.deny(self.w, "Read", group=self.a, view="Overview")


def case_01(c):
    yield c.w, "Read", False, 10


def case_02(c):
    c.rules.allow(c.w, "Read", group=c.a)
    yield c.w, "Read", True, 8


def case_03(c):
    c.rules.allow(c.w, "Read", group=c.a)
    c.rules.deny(c.w, "Read", group=c.b)
    yield c.w, "Read", False, 7


def case_04(c):
    c.rules.deny(c.w, "Read", group=c.a)
    c.rules.allow(c.w, "Read", user=c.kim)
    yield c.w, "Read", True, 6


def case_05(c):
    c.rules.allow(c.w, "Read", group=c.a)
    c.rules.deny(c.w, "Read", user=c.kim)
    yield c.w, "Read", False, 5


def case_06(c):
    c.rules.allow(c.w, "Read", group=c.a)
    c.rules.deny(c.w, "Read", group="All Users")
    yield c.w, "Read", False, 7


def case_07(c):
    c.rules.allow(c.w, "Filter", user=c.kim)
    c.rules.allow(c.w, "Read", group=c.a)
    yield c.w, "Read", True, 8


def case_08(c):
    c.role("SiteAdministratorExplorer")
    c.rules.deny(c.w, "Read", user=c.kim)
    yield c.w, "Read", True, 2


def case_09(c):
    c.rules.deny(own := c.kims_workbook(), "Read", user=c.kim)
    yield own, "Read", True, 4


def case_10(c):
    own = c.kims_workbook()
    c.role("Unlicensed")
    yield own, "Read", False, 1


def case_11(c):
    own = c.kims_workbook()
    c.role("Viewer")
    yield own, "Read", True, 4
    yield own, "WebAuthoring", False, 1


def case_12(c):
    c.role("Viewer")
    c.rules.allow(c.s, "*", group=c.a)
    yield c.s, "Connect", True, 8
    yield c.s, "ExportXml", False, 1


def case_13(c):
    c.role("Explorer")
    c.rules.allow(c.w, "*", group=c.a)
    yield c.w, "ExportXml", True, 8
    yield c.w, "Write", False, 1


def case_14(c):
    own = c.kims_workbook()
    c.rules.lock(c.p)
    yield own, "Delete", True, 4
    yield own, "ChangePermissions", False, 4


def case_15(c):
    c.rules.allow(c.top, "ProjectLeader", group=c.a)
    c.rules.deny(c.w, "Read", user=c.kim)
    yield c.w, "Read", True, 3


def case_16_parent(c):
    c.estate.change_project_owner(c.parent, c.kim)
    yield c.w, "Read", True, 3


def case_16_child(c):
    c.estate.add("workbook", "Below", project=f"{c.p}/Child", owner="author")
    c.estate.change_project_owner(f"{c.p}/Child", c.kim)
    yield c.w, "Read", False, 10


def case_17(c):
    c.rules.allow(c.p, "Read", group=c.a)
    c.rules.allow(c.p, "Read", group=c.a, default_for="workbook")
    yield c.w, "Read", False, 10
    yield c.p, "Read", True, 8


def case_18(c):
    c.rules.allow(c.w, "Read", group=c.a)
    yield c.w, "Read", True, 8
    yield c.p, "Read", False, 10


def case_19(c):
    c.rules.lock(c.top)
    c.rules.allow(c.top, "Read", group=c.a, default_for="workbook")
    yield c.w, "Read", True, 8
    yield c.s, "Read", False, 10


def case_20(c):
    c.rules.lock(c.parent, "LockedToProjectWithoutNested")
    c.rules.allow(c.parent, "Read", group=c.a, default_for="workbook")
    yield c.w, "Read", False, 10


def case_21(c):
    c.hidden_tabs()
    yield c.w, "Read", True, 8
    yield f"{c.w.name}/Overview", "Read", False, 7
    yield c.w.view_id("Overview"), "Read", False, 7


def case_22(c):
    c.hidden_tabs()
    c.rules.show_tabs(c.w, True)
    yield f"{c.w.name}/Overview", "Read", True, 8


def case_23_both(c):
    c.estate.add_group_set("A and B", [c.a, c.b])
    c.rules.allow(c.w, "Read", group_set="A and B")
    yield c.w, "Read", True, 9


def case_23_one(c):
    c.estate.add_group_set("A and C", [c.a, c.c])
    c.rules.allow(c.w, "Read", group_set="A and C")
    yield c.w, "Read", False, 10


def case_24(c):
    private = c.estate.add("workbook", "Private", project=None, owner="lee")
    yield private, "Read", False, 10
    yield private, "Read", True, 4, "lee"
    yield private, "Read", True, 2, c.sandbox.username


def case_25_prompts(c):
    c.estate.edit(c.s, Design(security="source"))
    c.estate.edit(c.w, Design(published=c.s.content_url))
    c.rules.allow(c.w, "Read", group=c.a)
    yield c.w, "Read", True, 8
    yield c.s, "Connect", False, 10


def case_25_embeds(c):
    yield from case_25_prompts(c)
    c.sandbox.connections.embed(c.w)


def case_26_explorer(c):
    c.role("Explorer")
    c.estate.edit(c.w, Design(security="sheet"))
    c.rules.allow(c.w, "Read WebAuthoring", group=c.a)
    yield c.w, "Web Edit", True, 8


def case_26_viewer(c):
    c.role("Viewer")
    c.estate.edit(c.w, Design(security="sheet"))
    c.rules.allow(c.w, "Read WebAuthoring", group=c.a)
    yield c.w, "web edit", False, 1


def case_of_a_set_that_denies_what_a_group_allows(c):
    c.estate.add_group_set("Both", [c.a, c.b])
    c.rules.allow(c.w, "Read", group=c.a)
    c.rules.deny(c.w, "Read", group_set="Both")
    yield c.w, "Read", None, None


def case_of_an_old_site_role(c):
    c.role("ReadOnly")
    yield c.w, "Read", None, None


def case_of_a_capability_whose_ceiling_is_not_published(c):
    c.role("Viewer")
    c.rules.allow(c.s, "VizqlDataApiAccess", group=c.a)
    yield c.s, "API Access", None, None
    yield c.s, "SaveAs", False, 10


CASES = {name[5:]: case for name, case in globals().items() if name.startswith("case_")}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Sandbox() as sandbox, tabops_in(tmp_path_factory.mktemp("cases")) as tabops:
        in_the_past(sandbox)
        questions = {name: list(case(Case(sandbox, name))) for name, case in CASES.items()}
        connect(tabops, sandbox, "repository", repository=repository_for(sandbox, tabops.home.data))
        assert sweep(tabops, "repository").note is None
        assert not {"users", "groups", "permissions"} & {*+sandbox.traffic.requests}
        connect(tabops, sandbox, "rest")
        assert sweep(tabops, "rest").note is None
        yield tabops, questions


@pytest.mark.parametrize("source", ["rest", "repository"])
@pytest.mark.parametrize("name", CASES)
def test_the_case_gives_its_answer_for_its_reason(site, name, source):
    tabops, questions = site
    for item, capability, allowed, step, *other in questions[name]:
        user = other[0] if other else f"kim-{name}"
        row = who(tabops, item, capability, source)[user]
        assert (row.allowed, row.step) == (allowed, step), row.why
        if hasattr(item, "id") and capability == "Read":
            opened = access(tabops, user, source).get(item.id)
            assert bool(opened and "Read" in opened.capabilities) == bool(allowed)
            assert bool(opened and "Read" in opened.unknown) == (allowed is None)


@pytest.mark.parametrize("source", ["rest", "repository"])
@pytest.mark.parametrize(
    ("name", "data", "finding"),
    [
        ("25_prompts", "so sees none of its data.", None),
        ("25_embeds", "but sees its data through the author's password", "password_embedded"),
        ("26_explorer", "(step 8).", "security_bypassable"),
        ("26_viewer", "(step 8).", None),
    ],
)
def test_the_cases_that_need_the_workbooks_contents(site, name, data, finding, source):
    tabops, questions = site
    book, kim = questions[name][0][0], f"kim-{name}"
    assert data in who(tabops, book, environment=source)[kim].why
    assert data in access(tabops, kim, source)[book.id].why
    found = {kind: each.people for kind, each in findings_on(tabops, book, source).items()}
    assert found == ({finding: [kim]} if finding else {})


def test_why_names_the_step_the_grantee_the_place_and_what_was_overruled(site):
    def why(name):
        return who(site[0], f"W-{name}", environment="rest")[f"kim-{name}"].why

    assert why("03") == (
        "Group B-03 is denied View on the workbook (step 7). "
        "Overrules: group A-03 is allowed View on the workbook."
    )
    assert why("15").startswith("Group A-15 leads project 15 (step 3). Overrules: user kim-15 is")
    assert why("19") == (
        "Group A-19 is allowed View in the workbook defaults of the locked project 19 (step 8)."
    )
