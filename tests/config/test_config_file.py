import msgspec
import pytest

from console.config.file import ConfigFile
from console.errors import InputError, RefusedError

CLEAN = """\
# Søren's servers
[environments.prod]
url = "https://tableau.example.com"  # behind the balancer
sites = ["finance"]
token_name = "tabops"
token_env = "TOKEN"
pull_period = "5m"
read_only = true
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ConfigFile(path)

    return load


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("pull_period", "Pull-Period").replace("environments", "Environments"),
        CLEAN.replace("pull_period", "tab.env.pull.period"),
        CLEAN.replace("pull_period", '"tab.env.pull.period"'),
        'tab.env.pull.period = "5m"\n' + CLEAN.replace('pull_period = "5m"', ""),
        CLEAN.replace('sites = ["finance"]', 'site = "finance"'),
        CLEAN.replace("true", '"Yes"'),
        CLEAN.replace(" = ", "\xa0=\xa0"),
        f"```toml\n{CLEAN}```\n",
    ],
)
def test_a_file_as_people_save_it_reads_and_edits_the_same(load, saved):
    expected = load(CLEAN).settings.environment("prod")
    config = load(saved)
    assert config.settings.environment("prod") == expected
    assert (expected.pull_period, expected.sites) == ("5m", ("finance",))

    changed = msgspec.structs.replace(expected, pull_period="1h", sites=("hr",), read_only=False)
    config.save("environments", "prod", changed)
    assert ConfigFile(config.path).settings.environments == {"prod": changed}
    assert "# Søren's servers" in config.path.read_text(encoding="utf-8")
    assert "# behind the balancer" in config.path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ('"5m"', "5m", "line 7.*needs quotes"),
        ('"tabops"', "“tabops”", "curly quotes"),
        ('"TOKEN"', r'"C:\Users\token"', "single quotes"),
        ("environments", "environment", "Did you mean environments"),
        ("environments.prod", "environments", r"\[environments.NAME\]"),
    ],
)
def test_a_broken_file_says_what_to_fix(load, old, new, advice):
    with pytest.raises(InputError, match=advice):
        load(CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("read_only", "readonly", "Did you mean read_only"),
        ('"5m"', '"soon"', "pull_period: 'soon' is not a duration"),
        ('"5m"', "0", "longer than zero"),
        ('token_env = "TOKEN"', 'token = "hunter2-secret"', "never holds a secret"),
        ('token_env = "TOKEN"', "", "exactly one of token_env"),
        ('url = "https://tableau.example.com"', "", "add `url`"),
        ("read_only = true", 'tab.env.pull.period = "1m"', "set twice"),
    ],
)
def test_a_broken_environment_leaves_the_others_working(load, old, new, advice):
    config = load(CLEAN.replace(old, new) + CLEAN.replace("prod", "dev"))
    assert list(config.settings.environments) == ["dev"]
    with pytest.raises(InputError, match=advice) as error:
        config.settings.environment("prod")
    assert config.problems == [str(error.value)]
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("quotes", ['"', "'", '"""', "'''"])
def test_an_odd_space_inside_a_value_is_kept(load, quotes):
    config = load(CLEAN.replace('"tabops"', f"{quotes}a#\xa0b{quotes}"))
    assert config.settings.environment("prod").token_name == "a#\xa0b"


def test_the_last_good_settings_outlive_a_bad_edit(load):
    config = load(CLEAN)
    config.path.write_text("[oops")
    config.refresh()
    assert "not valid TOML" in config.problems[0]
    with pytest.raises(RefusedError, match="read-only"):
        config.require_writable("prod")
    with pytest.raises(InputError):
        config.remove("environments", "prod")
    assert config.path.read_text() == "[oops"

    config.path.write_text(CLEAN.replace("true", "false"))
    config.refresh()
    assert config.problems == []
    config.require_writable("prod")


def test_names_are_checked_and_may_hold_dots(load):
    config = load(CLEAN)
    environment = config.settings.environment("prod")
    with pytest.raises(InputError, match="cannot be a name"):
        config.save("environments", "../x", environment)
    config.save("environments", "eu.prod", environment)
    config.remove("environments", "prod")
    assert ConfigFile(config.path).settings.environments == {"eu.prod": environment}
