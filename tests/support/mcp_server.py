"""An MCP server over stdio that can misbehave in exact ways.

Its one argument is a JSON file that says how, which it reads again for every message. It logs what it is sent, and
its starts, beside that file.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

SCRIPT = Path(sys.argv[1])
CURRENT = "2026-07-28"
subscription = None


def script():
    return json.loads(SCRIPT.read_text())


def log(entry):
    with SCRIPT.with_suffix(".log").open("a") as file:
        file.write(json.dumps(entry) + "\n")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def announce(method, **params):
    meta = {} if subscription is None else {"_meta": {"io.modelcontextprotocol/subscriptionId": subscription}}
    send(method=f"notifications/{method}", params={**meta, **params})


def list_tools(cursor):
    tools, size = script()["tools"], script().get("page", 10_000)
    if "pages" in script():
        return script()["pages"].get("first" if cursor is None else cursor)
    start = int(cursor or 0)
    page = {"tools": tools[start : start + size], "ttlMs": 60_000, "cacheScope": "private"}
    if script().get("repeats_cursor"):
        return {**page, "nextCursor": str(size)}
    return {**page, "nextCursor": str(start + size)} if start + size < len(tools) else page


def call(arguments):
    """Does what `do` says, and returns `result` or else its arguments. None is no answer."""
    do = arguments.get("do")
    if do == "die":
        sys.exit("out of memory")
    if do == "block":
        time.sleep(600)
    if do == "ignore":
        return None
    if do == "announce":
        announce("tools/list_changed")
    if do == "noise":
        print("\x1b[32mINFO\x1b[0m working", flush=True)
        announce("message", level="info", data="working")
        sys.stderr.write("x" * 1_000_000)
    if do == "tell":
        arguments = {"env": dict(os.environ), "cwd": os.getcwd(), "args": sys.argv[2:]}
    return arguments.get("result", {"content": [{"type": "text", "text": json.dumps(arguments)}]})


def answer(request):
    global subscription
    method, params, version = request["method"], request.get("params") or {}, script().get("version", "2025-11-25")
    capabilities = {"tools": {"listChanged": True}}
    if method == "server/discover" and version == CURRENT:
        return {"supportedVersions": [CURRENT], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private"}
    if method == "server/discover" and script().get("probe") == "exit":
        sys.exit(1)
    if method == "server/discover" and script().get("probe") == "silence":
        return None
    if method == "initialize" and version != CURRENT:
        info = {"name": "fake", "version": "1"}
        return {"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}
    if method == "subscriptions/listen":
        subscription = request["id"]
        return announce("subscriptions/acknowledged", notifications=params["notifications"])
    if method == "tools/list" and not script().get("is_busy") and (page := list_tools(params.get("cursor"))):
        return page
    if method == "tools/call" and params["arguments"].get("do") == "put off" and "requestState" not in params:
        return {"resultType": "input_required", "requestState": "later"}
    if method == "tools/call":
        return call(params.get("arguments", {}))
    return send(id=request["id"], error={"code": -32601, "message": "Method not found"})


child = subprocess.Popen(["sleep", "600"], start_new_session=True).pid if script().get("has_child") else None
log({"method": "start", "pids": [pid for pid in (os.getpid(), child) if pid]})
print("Fake MCP server v1, listening on stdio", flush=True)
while script().get("waits"):
    time.sleep(0.02)
for line in sys.stdin:
    message = json.loads(line)
    log(message)
    result = answer(message) if "id" in message and "method" in message else None
    if result is not None:
        kind = {"resultType": "complete"} if script().get("version") == CURRENT else {}
        send(id=message["id"], result={**kind, **result})
