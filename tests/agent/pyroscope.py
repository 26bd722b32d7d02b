"""A stand-in for Pyroscope's POST /ingest, written from its API reference.

usage: pyroscope.py [CERTIFICATE KEY]

It listens on loopback, and writes its port to the file "port". Each profile that it takes becomes
N.pb.gz, and each request a line of JSON in "requests". The file "mode" makes it misbehave: it holds
"hang", "drop", or a status with an optional Retry-After.
"""

import gzip
import json
import re
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

NAME = re.compile(r"([A-Za-z0-9_./-]+)\{((?:[A-Za-z0-9_.]+=[^,}]*,?)*)\}")
lock = threading.Lock()


def mode():
    path = Path("mode")
    return path.read_text().split() if path.exists() else []


def judge(path, query, body):
    if not path.endswith("/ingest"):
        return 404
    times = query.get("from", "") + " " + query.get("until", "")
    if not NAME.fullmatch(query.get("name", "")) or not re.fullmatch(r"\d{10} \d{10}", times):
        return 400
    try:
        return 200 if query.get("format") == "pprof" and gzip.decompress(body) else 422
    except (OSError, EOFError):
        return 422


class Ingest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    taken = 0

    def do_POST(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        told = mode()
        status = judge(url.path, query, body)
        if told:
            status = int(told[0]) if told[0].isdigit() else 0
        with lock:
            if status == 200:
                Ingest.taken += 1
                Path(f"{Ingest.taken}.pb.gz").write_bytes(body)
            request = {"path": url.path, "status": status, "time": time.monotonic(), **query}
            request["headers"] = {key.lower(): value for key, value in self.headers.items()}
            with Path("requests").open("a") as requests:
                print(json.dumps(request), file=requests)
        while mode() == ["hang"]:
            time.sleep(0.05)
        if status == 0:
            self.close_connection = True
            return
        reply = b"" if status == 200 else b"told to \x1b[31mrefuse\n"
        self.send_response(status)
        if len(told) > 1:
            self.send_header("Retry-After", told[1])
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


server = ThreadingHTTPServer(("127.0.0.1", 0), Ingest)
if len(sys.argv) == 3:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[1], sys.argv[2])
    server.socket = context.wrap_socket(server.socket, server_side=True)
Path("port").write_text(f"{server.server_port}\n")
server.serve_forever()
