"""Checks the requests and events in a JSON file against the types of OpenAI's own SDK, and prints how many passed."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import BaseModel, TypeAdapter


def plain(checked):
    """Keeps only what the types declare. Iterables are checked lazily, so this also makes their checks run."""
    if isinstance(checked, BaseModel):
        declared = checked.model_fields_set & type(checked).model_fields.keys()
        return {name: plain(getattr(checked, name)) for name in declared}
    if isinstance(checked, dict):
        return {name: plain(value) for name, value in checked.items()}
    if isinstance(checked, list | Iterator):
        return [plain(item) for item in checked]
    return checked


traffic = json.loads(Path(sys.argv[1]).read_text())
for name, kind in [("requests", ResponseCreateParamsStreaming), ("events", ResponseStreamEvent)]:
    adapter = TypeAdapter(kind)
    for value in traffic[name]:
        known = plain(adapter.validate_python(value))
        if known != value:
            sys.exit(f"the SDK knows only a part of {json.dumps(value)}: {json.dumps(known)}")
    print(len(traffic[name]), name)
