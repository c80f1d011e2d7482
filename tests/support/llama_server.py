"""Stands in for llama.cpp's server: it loads for a moment, wants its key, and answers with its model's content."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def option(name):
    return sys.argv[sys.argv.index(name) + 1]


class Handler(BaseHTTPRequestHandler):
    is_loaded = False

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.reply(200 if Handler.is_loaded else 503, {})
        Handler.is_loaded = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_known = self.headers["authorization"] == f"Bearer {os.environ['LLAMA_API_KEY']}"
        message = {"content": content[:40]}
        last = request["messages"][-1]
        if last["role"] == "user" and "get_code_word" in last["content"]:
            message = {"tool_calls": [{"function": {"name": "get_code_word", "arguments": "{}"}}]}
        self.reply(200 if is_known else 401, {"choices": [{"message": message}]})


content = Path(option("-m")).read_text()
with Path.home().joinpath("llama.log").open("a") as log:
    log.write(json.dumps({"pid": os.getpid(), "args": sys.argv[1:], "env": dict(os.environ)}) + "\n")
if "damaged" in content:
    sys.exit("llama_model_load: error loading model: tensor data is not within the file bounds")
server = HTTPServer((option("--host"), int(option("--port"))), Handler)
server.timeout = 1
# A test that kills toolkeep leaves this running, until the test's home is removed.
while Path.home().exists():
    server.handle_request()
