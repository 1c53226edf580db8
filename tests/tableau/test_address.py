import pytest

from console.errors import InputError
from console.tableau.address import parse_address

HOST = "https://bi.example.com"


@pytest.mark.parametrize(
    ("typed", "server", "site"),
    [
        ("bi.example.com", HOST, None),
        (" HTTPS://BI.Example.com:443/ \n", HOST, None),
        ("bi.example.com:8443", f"{HOST}:8443", None),
        ("http://bi.example.com//", "http://bi.example.com", None),
        (f"{HOST}/#/site/finance/home", HOST, "finance"),
        (f"{HOST}/#/site/Finance?:iid=1", HOST, "Finance"),
        (f"<{HOST}/#/site/f%C3%BCr/views/A/B>", HOST, "für"),
        (f"{HOST}/#/views/site/other", HOST, None),
        (f"{HOST}/t/hr/views/Book/Sheet?:embed=y", HOST, "hr"),
        (f"{HOST}/api/3.21/", HOST, None),
        (f"{HOST}/tableau/#/site/hr", f"{HOST}/tableau", "hr"),
        ("http://[::1]:8000/", "http://[::1]:8000", None),
    ],
)
def test_an_address_as_pasted(typed, server, site):
    assert parse_address(typed) == (server, site)


@pytest.mark.parametrize(
    "typed", ["", "https://", "ftp://x", "bi example.com", "x:port", "a..b", "https://me:hunter2@x"]
)
def test_what_is_no_address_is_refused_without_being_repeated(typed):
    with pytest.raises(InputError, match="Copy it from the browser") as caught:
        parse_address(typed)
    assert "hunter2" not in str(caught.value)
