"""One faulty request and one stream, and the ways in which people's tools write them down."""

import base64
import json
import re
import shlex

URL = "https://api.deepseek.com/chat/completions"
AWKWARD = 'it\'s "5" ^ 100%x & $HOME `a` \\n\\ \n é 中 😀 !'
REQUEST = {
    "model": "deepseek-flash",
    "messages": [
        {"role": "user", "content": AWKWARD},
        {"role": "developer", "content": "Be brief"},
    ],
}
COMPACT = json.dumps(REQUEST, ensure_ascii=False)
PRETTY = json.dumps(REQUEST, ensure_ascii=False, indent=2)


def chunk(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"object": "chat.completion.chunk", "choices": [choice]}


def sse(chunks):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in chunks) + "data: [DONE]\n\n"


CHUNKS = [
    chunk({"role": "assistant", "content": "Hel"}),
    chunk({"content": "lo"}),
    chunk({}, "stop"),
]
STREAM = sse(CHUNKS)


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": list(entries)}}, indent=1)


def entry(request, reply="", url=URL, encoded=False):
    def body(text):
        if encoded:
            return {"text": base64.b64encode(text.encode()).decode(), "encoding": "base64"}
        return {"text": text}

    return {
        "request": {"method": "POST", "url": url, "postData": body(request)},
        "response": {"status": 200, "content": body(reply)},
    }


def ansi_c(text):
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return "$'" + escaped.replace("!", "\\u0021").replace("é", "\\xe9") + "'"


def double_quoted(text):
    return '"' + re.sub(r'[\\"$`]', r"\\\g<0>", text) + '"'


def for_cmd(text):
    text = re.sub(r'[\\"]', r"\\\g<0>", text)
    text = re.sub(r"[^\w\s\-:=+~'/.,?;()*`]", r"^\g<0>", text, flags=re.ASCII)
    return '^"' + re.sub(r"%(?=\w)", "%^", text).replace("\n", "^\n\n") + '^"'


def for_powershell(text):
    units = memoryview(re.sub(r'[`$"]', r"`\g<0>", text).encode("utf-16")[2:]).cast("H")
    return '"' + "".join(chr(u) if 31 < u < 127 else f"$([char]{u})" for u in units) + '"'


def commands(body):
    """By name: a command that posts `body` to `URL`."""
    by_hand = re.sub(r'(\\*)"', r'\1\1\\"', body)
    doubled = body.replace("'", "''")
    return {
        "bash": f"curl {URL} \\\n  -H 'Accept: */*' \\\n  -d {shlex.quote(body)}\n",
        "bash ansi-c": f"curl '{URL}' --data-raw {ansi_c(body)} --compressed",
        "bash double quotes": f"$ curl -sd {double_quoted(body)} -x http://proxy:1 {URL}",
        "bash joined flag": f"curl --url {URL} --data={shlex.quote(body)} | jq .",
        "here document": f"curl {URL} -d @- <<'EOF'\n{body}\nEOF\n",
        "cmd": f"curl {for_cmd(URL)} ^\n  -H {for_cmd('a: b')} ^\n  --data-raw {for_cmd(body)}",
        "cmd by hand": f'curl {URL} ^\r\n -d "{by_hand}"',
        "powershell": "$session = New-Object Microsoft.PowerShell.Commands.WebRequestSession\n"
        f'Invoke-WebRequest -UseBasicParsing -Uri "{URL}" `\n-Method "POST" `\n'
        '-Headers @{\n"origin"="https://example.com"\n  "a"="}"\n} `\n'
        f"-Body ([System.Text.Encoding]::UTF8.GetBytes({for_powershell(body)}))",
        "powershell curl": f"curl.exe {URL} `\n  -d '{doubled}'",
    }


def dsh(*events, reason=None, provider="deepseek-official"):
    """A stored conversation of DeepSeek Harness. Each event is a type and its data."""
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    header = {
        "config": {"provider": provider, "model": "deepseek-flash", "reasoningEffort": "high"},
        "tools": [{"name": "read", "description": "Read a file", "parameters": schema}],
    }
    events = [
        ("turn/start", {"turn": 1}),
        ("user/message", {"role": "user", "content": [{"type": "text", "text": "Read it"}]}),
        ("request/header", {"header": header}),
        *events,
        *([("turn/end", {"reason": reason})] if reason else []),
    ]
    lines = [{"type": "session", "version": 4, "id": "session-1", "cwd": "/home/me"}]
    for seq, (kind, data, *more) in enumerate(events):
        lines.append({"type": kind, "seq": seq, "time": 1, "data": data, **(more or [{}])[0]})
    return "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines)


def dsh_says(*blocks):
    return "assistant/message", {"message": {"role": "assistant", "content": list(blocks)}}


DSH_CALL = {"type": "tool-call", "id": "c1", "name": "read", "arguments": '{"path": "a"}'}
DSH_RESULT = (
    "tool/result",
    {"message": {"role": "tool", "toolCallId": "c1", "content": [{"type": "text", "text": "1"}]}},
)
LEAK = (
    'Reading.\n\n<｜DSML｜tool_calls>\n<｜DSML｜invoke name="read">\n'
    '<｜DSML｜parameter name="path" string="true">notes.txt</｜DSML｜parameter>\n'
    "</｜DSML｜invoke>\n</｜DSML｜tool_calls>"
)

HEAD = "HTTP/2 200 \r\ncontent-type: text/event-stream\r\n\r\n"
METER = "\r100  3598    0  3431  100   167  1001k  49910 --:--:--  0:00:02 --:--:-- 1171k"
VERBOSE = (
    "* Connected\n> POST /chat/completions HTTP/2\n> Host: api.deepseek.com\n>\n< HTTP/2 200\n<\n"
)
REQUEST_FILES = commands(COMPACT) | {
    "plain": PRETTY,
    "title": f"curl of Monday's failure [draft]\n\n{PRETTY}\nThanks!",
    "log": f'[INFO] headers={{"a": None}}\n[2027-01-02 10:00:00] [DEBUG] body={COMPACT} (2 ms)\n',
    "fence": f"It fails:\n```json\n{PRETTY}\n```\n",
    "raw http": f"POST /chat/completions HTTP/1.1\r\nHost: api.deepseek.com\r\n\r\n{COMPACT}",
    "batch line": json.dumps({"custom_id": "1", "url": "/chat/completions", "body": REQUEST}),
    "structured log": json.dumps({"level": "debug", "request": {"body": COMPACT}}),
    "har": har(entry("a=1", url="https://example.com/track"), entry(COMPACT)),
    "pretty cmd": commands(PRETTY)["cmd"],
    "pretty powershell": commands(PRETTY)["powershell"],
}
STREAM_FILES = {
    "plain": STREAM,
    "curl -i": HEAD + STREAM,
    "curl -v": VERBOSE + STREAM.replace("\n\n", "\n{ [5 bytes data]\n\n") + "* Connection closed\n",
    "progress meter": HEAD + STREAM.replace("data", f"{METER}data").replace("Hel", f"H{METER}el"),
    "old line ends": STREAM.replace("\n", "\r"),
    "transcript": f"$ curl {URL} -d @request.json\n{STREAM}",
    "fence": f"The reply:\n```text\n{STREAM}```\nAny idea?",
    "log": "".join(f"10:00:01 [sse] {line}\n" for line in STREAM.split("\n\n")[:-1]),
    "json lines": "\n".join(map(json.dumps, CHUNKS)),
    "logged chunks": "".join(f"chunk: {json.dumps(event)}\n" for event in CHUNKS),
    "jq": "\n".join(json.dumps(event, indent=2) for event in CHUNKS),
    "array": json.dumps(CHUNKS, indent=2),
    "har": har(entry(COMPACT, STREAM, encoded=True)),
}
