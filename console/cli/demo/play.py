"""The demo without a terminal: a pull, a change, a reprocess and a push, told as plain text."""

import signal
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from console.cli.demo.stage import TARGET, Options, stage, start_engine
from console.cli.output import say
from console.client import launch
from console.client.blocking import Client
from console.client.estate import AssetFilter, ListAssets
from console.client.insight import FindUses, ListRevisions
from console.client.pulls import ListEnvironments, Reprocess, StartPull
from console.client.pushes import ListUserChanges, PreviewPush, PushRequest, SendPush
from console.config.file import ConfigFile
from console.config.home import Home
from console.errors import TabopsError
from console.sandbox import Sandbox
from console.sandbox.authors import Authors
from console.sandbox.showcase import LINEAGE_COLUMN
from console.text import counted, plain_line

_ASSETS = 60
_EDITS = 3
_SHOWN = 5


def _detail(text: str) -> None:
    say(f"   {plain_line(text)}")


def _pull(client: Client) -> None:
    say("1. Pull: list every asset, then download and inspect each.")
    client.call(StartPull(wait=True))
    for state in client.call(ListEnvironments()):
        if state.health == "failed":
            raise TabopsError(f"The pull of {state.name} failed: {state.problem}")
        counts = state.counts
        results = (
            f"{counts.assets - counts.failed - counts.queued:,} SUCCESS, {counts.failed:,} FAILURE"
        )
        _detail(f"{state.name}: {counted(counts.assets, 'asset')}, {results}")
    for asset in client.call(ListAssets(filter=AssetFilter(failed=True), limit=_SHOWN)).assets:
        _detail(f"FAILURE {asset.name}: {asset.error}")
    for dependent in client.call(FindUses(name=LINEAGE_COLUMN, chains=True)).dependents:
        for chain in (chain for chain in dependent.chains if chain.sheet):
            _detail(f"{dependent.name} uses {' > '.join(chain.path)}")


def _change(client: Client, environment: str, sandbox: Sandbox, generated: bool) -> None:
    say("\n2. Change: content is edited on the server, and the next pull finds it.")
    if generated:
        authors = Authors(sandbox.estate, seed=0)
        for _ in range(_EDITS):
            authors.step()
    else:
        for asset in sandbox.estate.assets()[:_EDITS]:
            with suppress(ValueError):  # A file with nothing in it to edit.
                sandbox.estate.edit(asset)
    sandbox.traffic.reset()
    client.call(StartPull(environment=environment, wait=True))
    _detail(f"{counted(sandbox.traffic.downloads.total(), 'download')}")
    for revision in client.call(ListRevisions(changes=True, limit=_SHOWN)).revisions:
        for news in (*revision.changes, *(f"SECURITY {f.message}" for f in revision.findings)):
            _detail(f"{revision.name}: {news}")


def _reprocess(client: Client) -> None:
    say("\n3. Reprocess: pull three assets again, on demand.")
    sound = ListAssets(filter=AssetFilter(text="status:success"), limit=3)
    keys = [asset.key for asset in client.call(sound).assets]
    if keys:
        client.call(Reprocess(filter=AssetFilter(keys=keys), wait=True))
    for asset in client.call(ListAssets(filter=AssetFilter(keys=keys))).assets:
        _detail(f"{asset.deep_status} {asset.name}")


def _push(client: Client, home: Home) -> None:
    say("\n4. Push: replace the entitlement table, and leave the fact table alone.")
    if TARGET not in ConfigFile(home.config_file).settings.targets:
        _detail("Skipped: only your folder is served. Add --fact-rows 1000 for a table to push to.")
        return
    preview = client.call(PreviewPush(request=PushRequest(target=TARGET)))
    _detail(f"{preview.datasource}, {preview.table}. Baseline: {preview.baseline.description}")
    for change in client.call(ListUserChanges(preview=preview.id)).users:
        _detail(f"{change.user} gains {counted(change.gained, 'row')} and loses {change.lost}")
    result = client.call(SendPush(preview=preview.id))
    if result.exit_code:
        raise TabopsError(f"The push ended as {result.state}: {result.message}")
    _detail(f"{result.state}: {result.message}")


def play(options: Options) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    options = options._replace(latency=options.latency or 0)
    if options.assets is None and not options.content:
        options = options._replace(assets=_ASSETS)
    say("There is no terminal, so the demo plays as text. In a terminal it opens the console.\n")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tabops-demo-"))
        home = Home.at(Path(folder))
        home.create()
        sandboxes = stack.enter_context(stage(home, options, "1h"))
        stack.callback(launch.stop, home)
        client = start_engine(home)
        _pull(client)
        _change(client, *next(iter(sandboxes.items())), generated=not options.content)
        _reprocess(client)
        _push(client, home)
