import http.client
import threading

import pytest

from labkit.search import Bandit
from labkit.views.server import ViewServer


@pytest.fixture(scope="module")
def server():
    view = Bandit().run(5).show()
    with ViewServer(view) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
    view.close()


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("127.0.0.1:8000", None, 200),
        ("localhost:9999", "http://localhost:9999", 200),  # through a tunnel
        ("other.example:8000", None, 403),
        ("localhost.other.example", "http://localhost.other.example", 403),
        ("127.0.0.1:8000", "http://other.example", 403),
        ("127.0.0.1:8000", "http://127.0.0.1:8001", 403),
        ("127.0.0.1:8000", "null", 403),
    ],
)
def test_only_its_own_page_is_answered(server, host, origin, status, monkeypatch):
    """The names are only headers: each request goes to this test's own server."""
    posted = []
    monkeypatch.setattr(server.view, "post", posted.append)
    headers = {"Host": host} | ({"Origin": origin} if origin else {})
    for method, name, body in ("GET", "", None), ("POST", "commands", b"{}"):
        connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
        connection.request(method, server.path + name, body, headers)
        response = connection.getresponse()
        response.read()
        assert response.status == status
    assert len(posted) == (status == 200)
