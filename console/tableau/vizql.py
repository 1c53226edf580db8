"""Reads rows through VizQL Data Service, for which tableauserverclient has no client."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from console.tableau import replies
from console.tableau.errors import TableauError, UnsupportedError
from console.tableau.wire import HttpAttempt, Version

_SINCE: Version = (3, 23)
_ABSENT = ("404", "404003", "404950")


def query(call: HttpAttempt, datasource_id: str, captions: Sequence[str]) -> list[list[Any]]:
    fields = [{"fieldCaption": caption} for caption in captions]
    # Grouping would hide duplicate rows.
    return _ask(call, datasource_id, fields, disaggregate=True)


def count(call: HttpAttempt, datasource_id: str, caption: str) -> int:
    """The rows that the account may see and in which this field is not null."""
    fields = [{"fieldCaption": caption, "function": "COUNT"}]
    rows = _ask(call, datasource_id, fields, disaggregate=False)
    with replies.understood():
        return int(rows[0][0] or 0) if rows else 0


def _ask(
    call: HttpAttempt, datasource_id: str, fields: list[dict[str, str]], *, disaggregate: bool
) -> list[list[Any]]:
    request = {
        "datasource": {"datasourceLuid": datasource_id},
        "query": {"fields": fields},
        "options": {"returnFormat": "ARRAYS", "disaggregate": disaggregate},
    }
    if call.login.version < _SINCE:
        raise _absent()
    try:
        reply = call.send(
            "POST",
            f"{call.route.server}/api/v1/vizql-data-service/query-datasource",
            headers={"Content-Type": "application/json"},
            data=json.dumps(request).encode(),
        )
    except TableauError as error:
        if error.code in _ABSENT:
            raise _absent() from None
        raise
    with replies.understood():
        answer = msgspec.json.decode(reply.content)
        # Results are streamed, so a failure half-way comes beside the rows sent until then.
        if answer.get("error"):
            raise TableauError("VizQL Data Service stopped before the last row.", "Try again.")
        return msgspec.convert(answer["data"], list[list[Any]])


def _absent() -> UnsupportedError:
    return UnsupportedError("This server has no VizQL Data Service.", "It came with 2025.1.")
