"""Real HTTP and SMTP servers on loopback, which keep what they are sent."""

import email
import email.policy
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


class Hook:
    """It answers `status`. While that is None, it reads each request and never answers."""

    def __init__(self, status):
        self.status, self.headers = status, {}
        self.url = ""
        self.seen, self.taken = [], []
        self.closing = threading.Event()


@contextmanager
def http_receiver(status=200):
    hook = Hook(status)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = (
                json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                hook.status,
            )
            hook.seen.append(body)
            if status is None:
                hook.closing.wait()
                return
            if status < 300:
                hook.taken.append(body)
            self.send_response(status)
            for name, value in hook.headers.items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}/hook?sig=very-secret-signature"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield hook
        finally:
            hook.closing.set()
            server.shutdown()


class Mailbox:
    def __init__(self, port):
        self.port = port
        self.is_full = False
        self.seen, self.taken, self.recipients = [], [], []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.seen.append(message)
        if self.is_full:
            return "452 Try again later"
        self.taken.append(message)
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"


@contextmanager
def smtp_receiver(**options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        box = Mailbox(probe.getsockname()[1])
    server = Controller(
        box, "127.0.0.1", box.port, server_hostname="localhost", ready_timeout=60, **options
    )
    server.start()
    try:
        yield box
    finally:
        server.stop()
