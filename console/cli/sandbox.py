import json
import signal
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import click

from console.cli import options as shared
from console.cli.output import json_option, say
from console.config.secrets import SecretRef
from console.errors import InputError
from console.files import write_private
from console.scratch import scratch_folder

if TYPE_CHECKING:
    import ssl

    from console.sandbox import Sandbox

_DEFAULT_ASSETS = 100
_DEFAULT_FACT_ROWS = 10_000
_COUNT = click.IntRange(0)
_FILE = click.Path(dir_okay=False, resolve_path=True, path_type=Path)


@click.command("sandbox")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@shared.assets_option
@click.option("--users", type=_COUNT, default=0, metavar="N", help="Generate users, and rules.")
@click.option("--groups", type=_COUNT, default=0, metavar="N", help="Generate groups, and rules.")
@click.option("--runs", type=_COUNT, default=0, metavar="N", help="Generate past refreshes.")
@click.option("--seed", type=int, default=0, help="The same seed gives the same estate.")
@shared.content_option
@shared.latency_option
@shared.fact_rows_option
@click.option("--site", "sites", multiple=True, help="A site's content URL. Repeat for more.")
@click.option("--cloud", is_flag=True, help="Behave as Tableau Cloud.")
@click.option("--repository", is_flag=True, help="Also run the Repository. Needs PostgreSQL.")
@click.option("--certificate", type=_FILE, help="Serve HTTPS with this PEM of key and certificate.")
@click.option("--token-file", type=_FILE, help="Keep the token's secret here, across restarts.")
@click.option("--fault", "faults", multiple=True, metavar="NAME=VALUE", help="Set a fault switch.")
@json_option
def command(**given: Any) -> None:
    """Run a stand-in Tableau Server on loopback.

    It serves until Ctrl+C. Without --assets, --content or --fact-rows it has the demo's content.

    \b
    Examples:
      tabops sandbox --port 8642
      tabops sandbox --assets 10000 --latency 100ms --repository --json
      tabops sandbox --content ~/workbooks --fault failure_rate=0.2 --fault session_seconds=5
    """
    options, stop = SimpleNamespace(**given), threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack:
        private = stack.enter_context(scratch_folder("tabops-sandbox-"))
        sandbox = _start(stack, options)
        facts = {
            "url": sandbox.url,
            "sites": sandbox.sites,
            "token_name": sandbox.token_name,
            "token_file": _keep_token(sandbox, options.token_file or private / "token"),
            **_add_live_source(sandbox, options),
            "assets": len(sandbox.estate.assets()),
            "repository": _run_repository(stack, sandbox, private) if options.repository else None,
        }
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: stop.set())
        say(json.dumps(facts) if options.as_json else _welcome(facts))
        stop.wait()


def _is_showcase(options: SimpleNamespace) -> bool:
    return options.assets is None and options.content is None and options.fact_rows is None


def _start(stack: ExitStack, options: SimpleNamespace) -> "Sandbox":
    from console.sandbox import Sandbox
    from console.sandbox.staff import add_staff

    if options.cloud and options.repository:
        raise InputError("Tableau Cloud has no Repository. Leave out --cloud or --repository.")
    sandbox = Sandbox(
        assets=_DEFAULT_ASSETS if _is_showcase(options) else options.assets or 0,
        users=options.users,
        groups=options.groups,
        runs=options.runs,
        seed=options.seed,
        sites=list(dict.fromkeys(options.sites)),
        cloud=options.cloud,
        latency=options.latency or 0,
        port=options.port,
        tls=_tls(options.certificate) if options.certificate else None,
        content=options.content,
    )
    stack.push(sandbox)
    if options.content:
        add_staff(sandbox.estate)
    for switch in options.faults:
        name, assigned, value = switch.partition("=")
        sandbox.faults.set(name, value.strip() if assigned else True)
    try:
        sandbox.start()
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {options.port}: {error.strerror}. Choose another --port."
        ) from None
    return sandbox


def _tls(certificate: Path) -> "ssl.SSLContext":
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, password="")
    except OSError:
        raise InputError(
            f"Cannot load {certificate}. Give one PEM file with an unencrypted key and its "
            "certificate."
        ) from None
    return context


def _keep_token(sandbox: "Sandbox", path: Path) -> str:
    if path.exists():
        secret = SecretRef("token", file=str(path)).read()
        sandbox.accounts.tokens[sandbox.token_name].secret = secret.reveal()
    else:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path, sandbox.token_secret.encode())
    return str(path)


def _add_live_source(sandbox: "Sandbox", options: SimpleNamespace) -> dict[str, str | None]:
    if _is_showcase(options):
        from console.sandbox.showcase import add_showcase
        from console.sandbox.showcase_access import add_access
        from console.sandbox.showcase_lineage import add_flow_and_virtual_connection
        from console.sandbox.showcase_operations import add_operations

        live = add_showcase(sandbox, _DEFAULT_FACT_ROWS)
        add_operations(sandbox)
        add_flow_and_virtual_connection(sandbox)
        add_access(sandbox, live)
    elif options.fact_rows is not None:
        live = sandbox.add_live_source(fact_rows=options.fact_rows)
    else:
        return dict.fromkeys(("datasource", "datasource_id", "hyper_file"))
    path = sandbox.hyper_file(live).path
    return {"datasource": live.name, "datasource_id": live.id, "hyper_file": str(path)}


def _run_repository(stack: ExitStack, sandbox: "Sandbox", private: Path) -> dict[str, object]:
    from console.sandbox.postgres import Cluster

    cluster = stack.enter_context(Cluster())
    database = cluster.create_database("workgroup")
    sandbox.mirror_to(database, cluster.readonly_password)
    write_private(password_file := private / "readonly", cluster.readonly_password.encode())
    return {
        "host": database.host,
        "port": database.port,
        "database": database.name,
        "user": "readonly",
        "password_file": str(password_file),
    }


def _welcome(facts: dict[str, Any]) -> str:
    import shlex

    sites = [word for site in facts["sites"] for word in ("--site", site)]
    token = ["--token-name", facts["token_name"], "--token-file", facts["token_file"]]
    add = ["tabops", "env", "add", "sandbox", "--url", facts["url"], *token]
    lines = [f"The sandbox serves {facts['assets']:,} assets at {facts['url']}. Ctrl+C stops it."]
    if facts["datasource"]:
        lines.append(f"Live-to-Hyper data source: {facts['datasource']} ({facts['hyper_file']})")
    if facts["repository"]:
        settings = (f"{key}={value}" for key, value in facts["repository"].items())
        lines.append(f"Repository: {' '.join(settings)}")
    command_line = shlex.join(add if facts["sites"] == [""] else add + sites)
    return "\n".join([*lines, "Connect with:", f"  {command_line}"])
