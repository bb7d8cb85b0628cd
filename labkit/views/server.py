"""Serves one view to a browser on this machine, with no Jupyter."""

import json
import queue
import re
import secrets
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from labkit.core.errors import InputError
from labkit.views.page import page
from labkit.views.widget import View

_LONGEST_COMMAND = 10_000  # bytes
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEARTBEAT = 15  # seconds, after which a closed tab is noticed


class ViewServer(ThreadingHTTPServer):
    """Frames go out as server-sent events, and commands come in by POST.

    It listens on loopback, and answers only under a random path, so that other users of the
    machine cannot reach the view. It also refuses requests that come from other web pages.
    """

    def __init__(self, view: View, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on port {port}: {error}.") from None
        self.view, self.path = view, f"/{secrets.token_urlsafe(16)}/"
        self.tabs: list[queue.SimpleQueue[str]] = []
        view.outlet = self._broadcast

    @property
    def url(self) -> str:
        """Where the page is."""
        return f"http://127.0.0.1:{self.server_port}{self.path}"

    def _broadcast(self, frame: dict[str, Any]) -> None:
        for tab in list(self.tabs):
            tab.put(f"data: {json.dumps(frame)}\n\n")


class _Handler(BaseHTTPRequestHandler):
    server: ViewServer

    def parse_request(self) -> bool:
        """Any port will do, so that an SSH tunnel works."""
        if not super().parse_request():
            return False
        host, origin = self.headers.get("Host", ""), self.headers.get("Origin")
        if not _LOOPBACK.fullmatch(host) or origin not in (None, f"http://{host}"):
            self.send_error(HTTPStatus.FORBIDDEN)
            return False
        return True

    def _asks_for(self, name: str) -> bool:
        return secrets.compare_digest(self.path.encode(), (self.server.path + name).encode())

    def _begin(self, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()

    def do_GET(self) -> None:
        if self._asks_for(""):
            self._begin("text/html")
            self.wfile.write(page("static/remote.js").encode())
        elif self._asks_for("frames"):
            self._stream()
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _stream(self) -> None:
        frames = queue.SimpleQueue[str]()
        self.server.tabs.append(frames)
        with suppress(OSError):
            self._begin("text/event-stream")
            while True:
                try:
                    self.wfile.write(frames.get(timeout=_HEARTBEAT).encode())
                except queue.Empty:
                    self.wfile.write(b":\n\n")
        self.server.tabs.remove(frames)

    def do_POST(self) -> None:
        if not self._asks_for("commands"):
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            size = min(max(int(self.headers["Content-Length"] or 0), 0), _LONGEST_COMMAND)
            command = dict(json.loads(self.rfile.read(size)))
        except (TypeError, ValueError, RecursionError):
            return self.send_error(HTTPStatus.BAD_REQUEST)
        self.server.view.post(command)
        return self._begin("text/plain")

    def log_message(self, *_: Any, **__: Any) -> None:
        """Requests are of no interest, and their paths hold the secret."""
