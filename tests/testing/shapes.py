import json

PATHS = {
    "chat": "/chat/completions",
    "messages": "/anthropic/v1/messages",
    "responses": "/responses",
}


def payloads(text):
    """The JSON of each event of a stream, or of a whole reply."""
    lines = [line[5:] for line in text.split("\n") if line.startswith("data: {")]
    return [json.loads(line) for line in lines or [text]]


def field_paths(value, path=""):
    if isinstance(value, dict):
        return {p for key in value for p in field_paths(value[key], f"{path}.{key}")} | {path}
    if isinstance(value, list):
        return {p for item in value for p in field_paths(item, path)} | {path}
    return {path}
