"""Serves pyoxigraph's store at /update and /query, as `oxigraph serve` does. Takes a folder and a port."""
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from pyoxigraph import QueryResultsFormat, Store

folder, port = sys.argv[1:]
store = Store(folder)


def answer(path, text):
    if path == "/update":
        store.update(text)
        return b""
    return store.query(parse_qs(text)["query"][0]).serialize(format=QueryResultsFormat.JSON)


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        try:
            status, body = 200, answer(self.path, text)
        except SyntaxError as error:
            status, body = 400, str(error).encode()
        except RuntimeError as error:
            status, body = 500, str(error).encode()
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(port)), Endpoint).serve_forever()
