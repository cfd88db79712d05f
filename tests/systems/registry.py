"""A stand-in for a schema registry, after the documentation of Confluent's REST API.

It has only the requests that weir makes, and the default rule of compatibility, BACKWARD.
"""

import json
import re
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

import apache_avro
from apache_avro import Schema

MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
Answer = tuple[int, object]


def failure(code: int, message: str) -> Answer:
    return int(str(code)[:3]), {"error_code": code, "message": message}


class Registry:
    def __init__(self) -> None:
        self.url = ""
        self.entries: dict[int, dict[str, Any]] = {}
        self.subjects: dict[str, list[int]] = {}
        # The header that a client must send, if any.
        self.authorization = ""
        # While it is set, requests get this status, or with 0 no answer at all.
        self.outage: int | None = None
        self.turned_away = threading.Semaphore(0)
        # So many of the first requests for a schema by its id find nothing, as on a replica that lags.
        self.lag = 0
        self.lookups = 0
        self.lock = threading.Lock()

    def add(self, subject: str, schema: Schema, **more: object) -> int:
        """Registers it whatever the subject has so far."""
        entry: dict[str, object] = {"schema": json.dumps(schema), **more}
        known = [number for number, each in self.entries.items() if each == entry]
        # Both of an id's low bytes are used, so that their order is tested.
        number = known[0] if known else 300 + len(self.entries)
        self.entries[number] = entry
        if number not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(number)
        return number

    def framed(self, subject: str, schema: Schema, *data: object) -> list[bytes]:
        header = b"\0" + self.add(subject, schema).to_bytes(4, "big")
        return [header + each for each in apache_avro.encode(schema, *data)]

    def schema_of(self, message: bytes) -> Schema:
        assert message[0] == 0
        return json.loads(self.entries[int.from_bytes(message[1:5], "big")]["schema"])

    def read(self, message: bytes | None) -> Any:
        return message and apache_avro.decode(self.schema_of(message), message[5:])

    def answer(self, path: str, posted: Schema | None) -> Answer:
        if found := re.fullmatch(r"/schemas/ids/(\d+)", path):
            self.lookups += 1
            entry = self.entries.get(int(found[1])) if self.lookups > self.lag else None
            return (200, entry) if entry else failure(40403, "Schema not found")
        found = re.fullmatch(r"(/compatibility)?/subjects/([^/]+)(/versions)?(?:/(\d+|latest))?", path)
        if not found:
            return failure(404, "HTTP 404 Not Found")
        asks_only, subject, of_versions, version = found[1], unquote(found[2]), found[3], found[4]
        ids = self.subjects.get(subject, [])
        if posted is not None and not apache_avro.is_valid(posted):
            return failure(42201, "Invalid schema")
        registers = posted is not None and of_versions and not asks_only
        if not ids and not registers:
            return failure(40401, f"Subject '{subject}' not found.")
        schemas = [json.loads(self.entries[each]["schema"]) for each in ids]
        if posted is not None and of_versions:
            reasons = apache_avro.incompatibilities(posted, schemas[-1]) if ids else []
            if asks_only:
                return 200, {"is_compatible": not reasons, "messages": reasons}
            if reasons and posted not in schemas:
                return failure(409, f"Schema being registered is incompatible with an earlier schema: {reasons}")
            return 200, {"id": self.add(subject, posted)}
        if posted is not None:
            if posted not in schemas:
                return failure(40403, "Schema not found")
            number = schemas.index(posted) + 1
        elif version is None:
            return 200, list(range(1, len(ids) + 1))
        else:
            number = len(ids) if version == "latest" else int(version)
        if not 1 <= number <= len(ids):
            return failure(40402, f"Version {number} not found.")
        return 200, {"subject": subject, "version": number, "id": ids[number - 1], **self.entries[ids[number - 1]]}

    def respond(self, path: str, headers: Mapping[str, str], body: bytes) -> Answer | None:
        if self.outage is not None:
            self.turned_away.release()
            return failure(self.outage, "Not now") if self.outage else None
        if self.authorization and headers.get("Authorization") != self.authorization:
            return failure(401, f"Unauthorized: {headers.get('Authorization')}")
        if body and headers.get("Content-Type") != MEDIA_TYPE:
            return failure(415, "HTTP 415 Unsupported Media Type")
        with self.lock:
            return self.answer(urlsplit(path).path, json.loads(json.loads(body)["schema"]) if body else None)


@contextmanager
def schema_registry(tls: ssl.SSLContext | None = None) -> Iterator[Registry]:
    registry = Registry()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = registry.respond(self.path, dict(self.headers), body)
            if answer is None:
                self.close_connection = True
                return
            text = json.dumps(answer[1]).encode()
            self.send_response(answer[0])
            self.send_header("Content-Type", MEDIA_TYPE)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        do_POST = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        registry.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield registry
        finally:
            server.shutdown()
