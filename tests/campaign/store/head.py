"""The campaign's own line to etcd, which no fault of a manager's route cuts."""

import base64
import http.client
import json

from harness.relay import LOOPBACK

PREFIX = "/ibtenant/"
PATIENCE = 0.25


class HeadReader:
    def __init__(self, etcd):
        self._etcd = etcd
        self._lines = {member: http.client.HTTPConnection(LOOPBACK, member.port, timeout=PATIENCE)
                       for member in etcd.members}
        self._name = self._state = None

    def close(self):
        for line in self._lines.values():
            line.close()

    @staticmethod
    def _get(line, key):
        line.request("POST", "/v3/kv/range",
                     json.dumps({"key": base64.b64encode((PREFIX + key).encode()).decode()}))
        return json.loads(base64.b64decode(json.load(line.getresponse())["kvs"][0]["value"]))

    def read(self):
        """The head, by a linearizable read. None if there is none, or etcd does not say at once."""
        if not self._etcd.has_quorum():
            return None
        line = self._lines[self._etcd.able()[0]]
        try:
            if (name := self._get(line, "head")["state"]) != self._name:
                self._name, self._state = name, self._get(line, f"blobs/{name}/00000")
            return self._state
        except (OSError, KeyError, http.client.HTTPException):
            line.close()
            return None
