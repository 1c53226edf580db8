"""What a demo consists of: sandboxes, their content, and a configuration that points at them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from console.client import launch
from console.client.blocking import Client
from console.client.pushes import PushRequest, RunPush
from console.client.targets import ResumeTargets
from console.config.environment import Environment
from console.config.file import ConfigFile
from console.config.home import Home
from console.config.target import Target
from console.files import write_private

if TYPE_CHECKING:
    from console.sandbox import Sandbox
    from console.sandbox.model import Asset

TARGET = "entitlements"

_REFUSED_TARGET = "stores"
_EARLIER_FILE = "entitlements-yesterday.csv"
_ASSETS = 400
_FACT_ROWS = 100_000
# Slow enough for the eye to follow a pull.
_LATENCY_SECONDS = 0.3
_STAGING_ASSETS = 40


class Options(NamedTuple):
    """As given on the command line. None is the default."""

    content: str | None = None
    assets: int | None = None
    latency: float | None = None
    fact_rows: int | None = None


def _add_environment(home: Home, name: str, sandbox: "Sandbox", pull_period: str) -> None:
    token_file = home.data / f"{name}.token"
    write_private(token_file, sandbox.token_secret.encode())
    environment = Environment(
        url=sandbox.url,
        sites=tuple(sandbox.sites),
        token_name=sandbox.token_name,
        token_file=str(token_file),
        pull_period=pull_period,
        production=name == "production",
    )
    ConfigFile(home.config_file).save("environments", name, environment)


def _add_target(home: Home, name: str, environment: str, live: "Asset", source: Path) -> None:
    target = Target(
        environment=environment,
        datasource=live.name,
        site=live.site.content_url,
        schema="Extract",
        table="Entitlement",
        key=("username", "region"),
        source=str(source),
    )
    ConfigFile(home.config_file).save("targets", name, target)


def _add_showcase(home: Home, environment: str, sandbox: "Sandbox", fact_rows: int) -> None:
    from console.sandbox import showcase, showcase_feed, showcase_lineage
    from console.sandbox.showcase_access import add_access
    from console.sandbox.showcase_operations import add_operations

    live = showcase.add_showcase(sandbox, fact_rows)
    showcase.write_model(sandbox, home.data / "model.tdsx")
    showcase.write_changed_entitlements(source := home.data / "entitlements.csv")
    _add_target(home, TARGET, environment, live, source)
    if sandbox.folder:
        return
    add_operations(sandbox)
    showcase_lineage.add_flow_and_virtual_connection(sandbox)
    stores, source = showcase_feed.add_store_sales(sandbox), home.data / "stores.csv"
    add_access(sandbox, live)
    showcase.write_entitlements(home.data / _EARLIER_FILE, showcase.entitlements())
    showcase_feed.write_store_managers(source, home.data / "stores-whole.csv")
    _add_target(home, _REFUSED_TARGET, environment, stores, source)
    (home.data / "migration.sql").write_text(showcase_lineage.MIGRATION)


def push_last_night(home: Home, client: Client) -> None:
    """Gives the targets a past: one push that puts the rows on record, and one that is refused."""
    if (earlier := home.data / _EARLIER_FILE).exists():
        upload = client.upload_file(earlier).id
        request = PushRequest(target=TARGET, upload=upload, upload_name=earlier.name)
        client.call(RunPush(request=request))
        client.call(RunPush(request=PushRequest(target=_REFUSED_TARGET)))


def start_engine(home: Home) -> Client:
    client = launch.connect(home)
    # An engine with a new store pauses the targets that it finds, but the demo's have no past.
    client.call(ResumeTargets())
    return client


@contextmanager
def stage(home: Home, options: Options, pull_period: str) -> Iterator[dict[str, "Sandbox"]]:
    """The running sandboxes, by the names of their environments."""
    from console.sandbox import Sandbox
    from console.sandbox.staff import add_staff

    latency = _LATENCY_SECONDS if options.latency is None else options.latency
    if options.content:
        folder = Path(options.content)
        only = Sandbox(
            content=folder, assets=options.assets or 0, latency=latency, scratch=home.data
        )
        add_staff(only.estate)
        sandboxes = {"demo": only}
    else:
        assets = _ASSETS if options.assets is None else options.assets
        sandboxes = {
            "production": Sandbox(
                assets=assets, sites=["", "partners"], latency=latency, scratch=home.data
            ),
            "staging": Sandbox(
                assets=min(assets, _STAGING_ASSETS), seed=1, cloud=True, latency=latency
            ),
        }
        # Both servers take their people from one directory.
        add_staff(sandboxes["staging"].estate)
    with ExitStack() as stack:
        for name, sandbox in sandboxes.items():
            _add_environment(home, name, stack.enter_context(sandbox), pull_period)
        if not options.content or options.fact_rows is not None:
            name, sandbox = next(iter(sandboxes.items()))
            rows = _FACT_ROWS if options.fact_rows is None else options.fact_rows
            _add_showcase(home, name, sandbox, rows)
        yield sandboxes
