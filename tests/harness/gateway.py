"""An HTTP relay in front of one etcd member, in which a test can delay, repeat or lose a call."""

import base64
import contextlib
import http.client
import http.server
import json
import threading

from .relay import LOOPBACK


class Call:
    def __init__(self, port, path, body):
        self._port, self.path, self.body = port, path, body

    def keys(self, operation):
        """The keys that a transaction gives to "range", "put" or "delete_range" if it succeeds."""
        return [base64.b64decode(step[f"request_{operation}"]["key"]).decode()
                for step in json.loads(self.body).get("success", [])
                if f"request_{operation}" in step]

    def send(self):
        """Has etcd carry it out, and returns (status, body)."""
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self._port)) as connection:
            connection.request("POST", self.path, self.body)
            response = connection.getresponse()
            return response.status, response.read()


@contextlib.contextmanager
def gateway(member, answer):
    """Yields its URL. `answer(call)` returns as Call.send(), or None to hang up. No watch works."""
    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            response = self.path != "/v3/watch" and answer(Call(member.port, self.path, body))
            self.close_connection = not response
            if response:
                self.send_response_only(response[0])
                self.send_header("Content-Length", len(response[1]))
                self.send_header("Location", member.url + self.path)
                self.end_headers()
                self.wfile.write(response[1])

    with http.server.ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()
