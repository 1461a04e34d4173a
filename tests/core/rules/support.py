"""Driving the request rules without a server."""

import json

from seekmend.core.dialects import DIALECTS
from seekmend.core.offline import examine
from seekmend.core.options import Options
from seekmend.core.profiles import OFFICIAL
from seekmend.core.reasoning.restore import Restorer
from seekmend.core.request.outgoing import outgoing_entries
from seekmend.core.request.reader import Reader
from tests.agent import PATHS


def as_bytes(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def examined(dialect, body, **more):
    return examine(as_bytes(body), **{"url": PATHS[dialect], **more})


class Relay:
    """Sends requests on as the proxy does, remembering the turns that needed blank reasoning."""

    def __init__(self, dialect, store=None):
        self.dialect = DIALECTS[dialect]
        self.reader = Reader(OFFICIAL, Options())
        self.store = dict(store or {})

    def send(self, body):
        """The body for the upstream, and the findings."""
        body = as_bytes(body)
        reading = self.reader.read(self.dialect, body, scope=b"scope", beta=False, off=frozenset())
        restorer = Restorer(reading.request, reading.thread)
        wanted = restorer.wanted(now=0)
        restorer.learn({key: self.store[key] for key in wanted if key in self.store}, 0)
        restorer.entries()
        keys, note = restorer.fill(self.dialect.blank_reasoning, restorer.lacking())
        self.store |= dict.fromkeys(keys, note)
        return reading.request.encode(outgoing_entries(reading, restorer)), reading.request.findings
