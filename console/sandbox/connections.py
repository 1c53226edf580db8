"""The connections of assets as the server has them, and the databases that they lead to."""

from collections.abc import Sequence
from dataclasses import replace

from console.sandbox.content import Link
from console.sandbox.estate import Estate
from console.sandbox.faults import Faults
from console.sandbox.model import Asset


class Connections:
    def __init__(self, estate: Estate, faults: Faults) -> None:
        self._estate = estate
        self._faults = faults
        # By host and account. Until one is set here, the database takes any password.
        self._passwords: dict[tuple[str, str], str] = {}
        self._retired: set[str] = set()

    def embed(self, asset: Asset | str, embedded: bool = True) -> None:
        """Make each of its connections embed the password that it was published with, or prompt."""
        with self._estate.changing(asset) as found:
            found.changed_links = [
                replace(x, embedded=embedded, password=None) for x in found.links
            ]

    def add(
        self,
        asset: Asset | str,
        server: str,
        *,
        type: str = "postgres",
        port: str = "5432",
        username: str = "tableau_reader",
        embedded: bool = True,
    ) -> None:
        """Give it one more connection, which its file does not show."""
        with self._estate.changing(asset) as found:
            found.changed_links = [*found.links, Link(type, server, "", port, username, embedded)]

    def update(
        self,
        asset: Asset | str,
        indexes: Sequence[int] = (0,),
        *,
        server: str | None = None,
        port: str | None = None,
        username: str | None = None,
        password: str | None = None,
        embedded: bool | None = None,
        login_also: Sequence[int] = (),
    ) -> None:
        """Change what is given of these connections, without a republish. Those in `login_also`
        take all but the host and port."""
        faults = self._faults

        def updated(old: Link, moves: bool) -> Link:
            new = replace(
                old,
                server=old.server if server is None or not moves else server,
                port=old.port if port is None or not moves else port,
                username=old.username if username is None else username,
            )
            if embedded is False:
                return new.without_password()
            if password is not None:
                return replace(new, embedded=embedded or old.embedded, password=password)
            # The server finds a stored password by the connection's other attributes.
            if new != old and not faults.password_survives:
                new = new.without_password()
            return (
                replace(new, embedded=True, password="") if embedded and not new.embedded else new
            )

        dated = faults.connection_update_moves_updated_at
        with self._estate.changing(asset, moves_updated_at=dated) as found:
            links = [
                updated(link, n in indexes) if n in indexes or n in login_also else link
                for n, link in enumerate(found.links)
            ]
            found.changed_links = links
            if faults.connection_update_adds_revision:
                self._estate.add_revision(found, found.owner, found.content)
            if faults.connection_update_in_download:
                found.revisions[-1].content = found.content.repointed(links)

    def require_password(self, server: str, username: str, password: str) -> None:
        """From now on the database takes this password only, and other refreshes fail."""
        self._passwords[server, username] = password

    def retire(self, server: str, retired: bool = True) -> None:
        """The host stops answering, so refreshes from it fail."""
        self._retired = self._retired | {server} if retired else self._retired - {server}

    def problem(self, asset: Asset) -> str | None:
        """What the driver would say if the asset connected now."""
        for link in asset.links:
            wanted = self._passwords.get((link.server, link.username), link.password)
            if link.server in self._retired:
                return f'could not translate host name "{link.server}" to address'
            if link.password == "":
                return f'no password supplied for user "{link.username}"'
            if link.password != wanted:
                return f'FATAL: password authentication failed for user "{link.username}"'
        return None
