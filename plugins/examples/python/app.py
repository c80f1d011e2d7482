"""A plugin that makes one HTTP request."""

import json
from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world import exports
from wit_world.imports import outgoing_handler, settings, streams
from wit_world.imports import wasi_http_types as http


class Tool(exports.Tool):
    def name(self) -> str:
        return "page_title"

    def description(self) -> str:
        return "Gives the title of a page on the configured site."

    def schema(self) -> str:
        path = {"type": "string", "description": "Such as /about"}
        return json.dumps({"type": "object", "properties": {"path": path}, "required": ["path"]})

    def call(self, args: str) -> str:
        page = get(f"{settings.get('site')}{json.loads(args)['path']}")
        _, found, rest = page.partition("<title>")
        if not found:
            raise Err("the page has no title")
        return rest.partition("</title>")[0].strip()


def get(url: str) -> str:
    """Python's own HTTP clients need sockets, which a plugin never has."""
    parts = urlsplit(url)
    request = http.OutgoingRequest(http.Fields())
    request.set_scheme(http.Scheme_Other(parts.scheme))
    request.set_authority(parts.netloc)
    request.set_path_with_query(f"{parts.path}?{parts.query}".removesuffix("?"))

    pending = outgoing_handler.handle(request, None)
    with pending.subscribe() as ready:
        ready.block()
    answer = pending.get()
    if not (isinstance(answer, Ok) and isinstance(answer.value, Ok)):
        raise Err(f"the request failed: {answer}")
    response = answer.value.value
    with response.consume() as body, body.stream() as stream:
        text = read_all(stream).decode(errors="replace")
    if response.status() >= 400:
        raise Err(f"HTTP {response.status()}")
    return text


def read_all(stream: streams.InputStream) -> bytes:
    content = bytearray()
    while True:
        try:
            content += stream.blocking_read(1 << 16)
        except Err as error:
            if isinstance(error.value, streams.StreamError_Closed):
                return bytes(content)
            raise Err("the response broke off") from error
