"""A scripted model on loopback, speaking the Anthropic, OpenAI and Gemini protocols.

Usage: model.py DIRECTORY
It asks for each command in DIRECTORY/commands.json in turn, writes what the agent sends back to
DIRECTORY/result.N, and then says FINAL_WORDS. Its port is written to DIRECTORY/port.
A command of the form `@TOOL ARGUMENTS` calls another tool, with a JSON object or with free text.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DIRECTORY = Path(sys.argv[1])
FINAL_WORDS = "The script has ended."


def objects(value):
    """Every JSON object within a value, in order."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects(item)


def strings(value):
    """The text within a value."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "type"]
    if isinstance(value, list):
        return "\n".join(strings(item) for item in value)
    return value if isinstance(value, str) else ""


def result_in(part):
    if part.get("type") == "tool_result":
        return part.get("content", "")
    if part.get("type") in ("function_call_output", "custom_tool_call_output"):
        return part["output"]
    return part.get("functionResponse", {}).get("response")


def next_call(request):
    """Records the results so far, and returns the next (id, tool, arguments) or None."""
    names = {str(tool.get("name")) for tool in objects(request.get("tools"))}
    tool = next(iter(names & {"Bash", "bash", "exec_command", "run_shell_command"}), None)
    if not tool:
        return None  # a side request, such as for a title
    history = [request.get(key) for key in ("messages", "input", "contents")]
    results = [result for result in map(result_in, objects(history)) if result is not None]
    for number, result in enumerate(results, 1):
        (DIRECTORY / f"result.{number}").write_text(strings(result))
    commands = json.loads((DIRECTORY / "commands.json").read_text())
    if len(results) >= len(commands):
        return None
    arguments = commands[len(results)]
    if isinstance(arguments, str) and arguments.startswith("@"):
        tool, _, text = arguments[1:].partition(" ")
        arguments = json.loads(text) if text.startswith("{") else text
    elif isinstance(arguments, str):
        arguments = {"cmd" if tool == "exec_command" else "command": arguments}
        if "report_intent" in names or "read_bash" in names:  # Copilot CLI requires one
            arguments["description"] = "scripted"
    return f"call_{len(results)}", tool, arguments


def anthropic(call):
    usage = {"input_tokens": 1, "output_tokens": 1}
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": FINAL_WORDS}
    message = {"id": f"msg_{call and call[0]}", "type": "message", "role": "assistant",
               "model": "scripted", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": usage,
         "delta": {"stop_reason": "tool_use" if call else "end_turn"}},
        {"type": "message_stop"},
    ]


def openai(call):
    if call and isinstance(call[2], str):
        item = {"type": "custom_tool_call", "call_id": call[0], "name": call[1], "input": call[2]}
    elif call:
        item = {"type": "function_call", "call_id": call[0], "name": call[1],
                "arguments": json.dumps(call[2])}
    else:
        item = {"type": "message", "role": "assistant", "id": "msg",
                "content": [{"type": "output_text", "text": FINAL_WORDS}]}
    return [
        {"type": "response.created", "response": {"id": "response"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response"}},
    ]


def gemini(call):
    part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": FINAL_WORDS}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]},
                             "finishReason": "STOP"}]}]


PROTOCOLS = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": gemini}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        protocol = next((p for end, p in PROTOCOLS.items() if path.endswith(end)), None)
        if not protocol:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in protocol(next_call(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
(DIRECTORY / "port").write_text(str(server.server_port))
server.serve_forever()
