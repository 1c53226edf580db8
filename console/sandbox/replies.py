"""What a route answers, before it meets the network and its faults."""

import json
import time
from dataclasses import dataclass, field
from http import HTTPStatus

from console.sandbox.markup import escape, tag
from console.sandbox.zipstream import ZipStream

_OPENING = (
    '<?xml version="1.0" encoding="UTF-8"?><tsResponse xmlns="http://tableau.com/api" '
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation='
    '"http://tableau.com/api https://help.tableau.com/samples/en-us/rest_api/ts-api_3_27.xsd">'
)
_SUMMARIES = {401001: "Signin Error", 401002: "Unauthorized Access", 413000: "Payload Too Large"}


@dataclass(slots=True)
class Reply:
    status: int
    body: bytes | ZipStream = b""
    headers: dict[str, str] = field(default_factory=dict)
    # The part of `body` to send, when not all of it.
    span: range | None = None
    sized: bool = True


def xml_reply(*elements: str, status: int = 200) -> Reply:
    body = "".join((_OPENING, *elements, "</tsResponse>")).encode()
    return Reply(status, body, {"Content-Type": "application/xml;charset=utf-8"})


def json_reply(value: object, status: int = 200) -> Reply:
    body = json.dumps(value, default=str).encode()
    return Reply(status, body, {"Content-Type": "application/json"})


def html_reply(status: int) -> Reply:
    """What a load balancer or a single sign-on proxy answers. Like theirs, it is not XML."""
    title = "Sign in" if status == 200 else f"{status} {HTTPStatus(status).phrase}"
    page = f"<!DOCTYPE html><html><head><title>{title}</title></head><body><h1>{title}</h1><hr>"
    return Reply(status, f"{page}</body></html>".encode(), {"Content-Type": "text/html"})


class ApiError(Exception):
    """One of Tableau's six-digit errors. The first three digits are the HTTP status."""

    def __init__(self, code: int, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.status = code // 1000

    def as_xml(self) -> Reply:
        summary = _SUMMARIES.get(self.code, HTTPStatus(self.status).phrase)
        parts = tag("summary", None, summary), tag("detail", None, escape(str(self)))
        return xml_reply(tag("error", {"code": self.code}, *parts), status=self.status)

    def as_json(self) -> Reply:
        return json_reply({"errorCode": str(self.code), "message": str(self)}, self.status)


def stamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
