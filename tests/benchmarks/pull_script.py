"""The baselines of a pull: what an admin writes with Tableau's own libraries."""

import tempfile
from pathlib import Path

import tableauserverclient as tsc
from tableaudocumentapi import Datasource, Workbook


def sign_in(facts):
    server = tsc.Server(facts["url"], use_server_version=True, http_options={"timeout": 120})
    secret = Path(facts["token_file"]).read_text().strip()
    server.auth.sign_in(tsc.PersonalAccessTokenAuth(facts["token_name"], secret, facts["sites"][0]))
    return server


def list_everything(server):
    """Projects, workbooks and data sources, in the largest pages that the server allows."""
    return [
        list(tsc.Pager(endpoint, tsc.RequestOptions(pagesize=1000)))
        for endpoint in (server.projects, server.workbooks, server.datasources)
    ]


def read_fields(server, items):
    """Download one at a time, without extracts. Returns the fields and the files it gave up on."""
    fields, unreadable = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for item in items:
            is_workbook = isinstance(item, tsc.WorkbookItem)
            endpoint = server.workbooks if is_workbook else server.datasources
            path = endpoint.download(item.id, f"{folder}/{item.id}", include_extract=False)
            try:
                sources = (
                    Workbook(path).datasources if is_workbook else [Datasource.from_file(path)]
                )
                fields += [(f.name, f.calculation) for s in sources for f in s.fields.values()]
            except Exception:
                unreadable += 1
            Path(path).unlink()
    return fields, unreadable
