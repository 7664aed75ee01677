"""Chat Completions, Ollama's form of it and Anthropic's Messages: what each accepts, and how it words a reply."""

import hashlib
import json
from itertools import repeat


def pieces(text):
    """Small enough to split words, keys and JSON, as real streams do."""
    return [text[at : at + 11] for at in range(0, len(text), 11)]


def _blocks(message, kind):
    return [block for block in message["content"] if isinstance(block, dict) and block["type"] == kind]


class OpenAI:
    provider, model, path = "openai-chat", "gpt-4o", "/v1/chat/completions"

    @staticmethod
    def env(url, key):
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key}

    @staticmethod
    def key(headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    @staticmethod
    def tools(body):
        return [tool["function"]["name"] for tool in body.get("tools", [])]

    @staticmethod
    def results(body):
        return [message["content"] for message in body["messages"] if message["role"] == "tool"]

    @staticmethod
    def violations(body):
        if body.get("tools") == [] or ("tool_choice" in body and "tools" not in body):
            yield "tools must not be empty, and tool_choice needs them."
        waiting = set()
        for message in body["messages"]:
            if message["role"] == "tool":
                if message["tool_call_id"] not in waiting:
                    yield "A tool message answers no call of the message before."
                waiting.discard(message["tool_call_id"])
            elif waiting:
                break
            else:
                waiting = {call["id"] for call in message.get("tool_calls", [])}
                if message.get("content") is None and not waiting:
                    yield "A message has neither content nor calls."
        if waiting:
            yield f"These calls have no result: {sorted(waiting)}."

    @staticmethod
    def error(reply):
        return {"error": {"message": reply.text, "type": "invalid_request_error", "param": None, "code": None}}

    @classmethod
    def whole(cls, body, reply, usage):
        message = {"role": "assistant", "content": reply.text or None}
        if reply.calls:
            message["tool_calls"] = [cls._call(*call) for call in reply.calls]
        choice = {"index": 0, "message": message, "finish_reason": cls._reason(reply)}
        return cls._envelope(body, "chat.completion", [choice], usage)

    @classmethod
    def stream(cls, body, reply, usage):
        def chunk(choices, usage=None):
            return f"data: {json.dumps(cls._envelope(body, 'chat.completion.chunk', choices, usage))}\n\n"

        def delta(reason=None, **fields):
            return chunk([{"index": 0, "delta": fields, "finish_reason": reason}])

        yield delta(role="assistant", content="")
        yield from (delta(reasoning=piece) for piece in pieces(reply.thinking))
        yield from (delta(content=piece) for piece in pieces(reply.text))
        if reply.hangs:
            return
        for index, (call_id, name, arguments) in enumerate(reply.calls):
            yield delta(tool_calls=[{"index": index} | cls._call(call_id, name, "")])
            yield from (delta(tool_calls=[{"index": index, "function": {"arguments": p}}]) for p in pieces(arguments))
        if reply.ends == "overloaded":
            error = {"message": "Our servers are currently overloaded.", "type": "server_error", "code": None}
            yield f"data: {json.dumps({'error': error})}\n\n"
        if reply.ends in ("overloaded", "early"):
            return
        yield delta(cls._reason(reply))
        if body.get("stream_options", {}).get("include_usage"):
            yield chunk([], usage)
        yield "data: [DONE]\n\n"

    @classmethod
    def endless(cls, body, kind, piece):
        def delta(**fields):
            choices = [{"index": 0, "delta": fields, "finish_reason": None}]
            return f"data: {json.dumps(cls._envelope(body, 'chat.completion.chunk', choices, None))}\n\n"

        if kind == "arguments":
            yield delta(tool_calls=[{"index": 0} | cls._call("call_1", "read_log", "")])
            yield from repeat(delta(tool_calls=[{"index": 0, "function": {"arguments": piece}}]))
        yield from repeat(delta(content=piece) if kind == "text" else delta(reasoning_content=piece))

    @staticmethod
    def _call(call_id, name, arguments):
        return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}

    @staticmethod
    def _reason(reply):
        if reply.ends == "refused":
            return "content_filter"
        return "length" if reply.cut else "tool_calls" if reply.calls else "stop"

    @staticmethod
    def _envelope(body, kind, choices, usage):
        counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
        head = {"id": "chatcmpl-1", "object": kind, "created": 1760000000, "model": body["model"]}
        return head | {"choices": choices, "usage": counts}


class Ollama(OpenAI):
    provider, model = "ollama", "qwen3"

    @staticmethod
    def env(url, key):
        return {"OLLAMA_BASE_URL": url, "OLLAMA_API_KEY": key}


def _signature(body, messages):
    """Binds a thinking block to the instructions, the tools and the messages before it, but not to cache marks."""

    def unmarked(value):
        if isinstance(value, dict):
            return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
        return [unmarked(item) for item in value] if isinstance(value, list) else value

    system = body.get("system", "")
    system = system if isinstance(system, str) else "".join(block["text"] for block in system)
    return hashlib.sha256(json.dumps(unmarked([system, body.get("tools"), messages])).encode()).hexdigest()


class Anthropic:
    provider, model, path = "anthropic", "claude-sonnet-4-6", "/v1/messages"

    @staticmethod
    def env(url, key):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}

    @staticmethod
    def key(headers):
        return headers.get("x-api-key") or OpenAI.key(headers)

    @staticmethod
    def tools(body):
        return [tool["name"] for tool in body.get("tools", [])]

    @staticmethod
    def results(body):
        contents = [block["content"] for message in body["messages"] for block in _blocks(message, "tool_result")]
        return [text if isinstance(text, str) else "".join(part["text"] for part in text) for text in contents]

    @staticmethod
    def violations(body):
        if "max_tokens" not in body:
            yield "max_tokens is required."
        waiting = []
        for at, message in enumerate(body["messages"]):
            signatures = {block["signature"] for block in _blocks(message, "thinking")}
            if signatures and signatures != {_signature(body, body["messages"][:at])}:
                yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
            if not message["content"] or any(not block["text"].strip() for block in _blocks(message, "text")):
                yield "Content must not be empty."
            if sorted(block["tool_use_id"] for block in _blocks(message, "tool_result")) != waiting:
                yield "Each tool_use needs exactly one tool_result, in the next message."
            uses = _blocks(message, "tool_use")
            if uses and not body.get("tools"):
                yield "A request with tool blocks must define tools."
            if any(not isinstance(block["input"], dict) for block in uses):
                yield "tool_use.input must be an object."
            waiting = sorted(block["id"] for block in uses)
        if waiting:
            yield f"These calls have no result: {waiting}."

    @staticmethod
    def error(reply):
        kinds = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}
        kinds |= {403: "permission_error", 429: "rate_limit_error", 529: "overloaded_error"}
        return {"type": "error", "error": {"type": kinds.get(reply.status, "api_error"), "message": reply.text}}

    @classmethod
    def whole(cls, body, reply, usage):
        content = [{"type": "text", "text": reply.text}] if reply.text else []
        content += [cls._use(call_id, name, json.loads(arguments)) for call_id, name, arguments in reply.calls]
        return cls._message(body, content, cls._reason(reply), usage)

    @classmethod
    def stream(cls, body, reply, usage):
        def event(kind, **fields):
            return f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"

        thinking = {"type": "thinking", "thinking": "", "signature": ""}
        blocks = [(thinking, "thinking_delta", "thinking", reply.thinking)] if reply.thinking else []
        blocks += [({"type": "text", "text": ""}, "text_delta", "text", reply.text)] if reply.text else []
        blocks += [
            (cls._use(id_, name, {}), "input_json_delta", "partial_json", text) for id_, name, text in reply.calls
        ]
        yield event("message_start", message=cls._message(body, [], None, (usage[0], 1)))
        for index, (block, kind, field, text) in enumerate(blocks):
            yield event("content_block_start", index=index, content_block=block)
            yield from (event("content_block_delta", index=index, delta={"type": kind, field: p}) for p in pieces(text))
            if block is thinking:
                signed = {"type": "signature_delta", "signature": _signature(body, body["messages"])}
                yield event("content_block_delta", index=index, delta=signed)
            if not reply.hangs:
                yield event("content_block_stop", index=index)
        if reply.ends == "overloaded":
            yield event("error", error={"type": "overloaded_error", "message": "Overloaded"})
        elif not reply.hangs and reply.ends != "early":
            stop = {"stop_reason": cls._reason(reply), "stop_sequence": None}
            yield event("message_delta", delta=stop, usage={"output_tokens": usage[1]})
            yield event("message_stop")

    @classmethod
    def endless(cls, body, kind, piece):
        def event(name, **fields):
            return f"event: {name}\ndata: {json.dumps({'type': name} | fields)}\n\n"

        block, delta = {
            "text": ({"type": "text", "text": ""}, {"type": "text_delta", "text": piece}),
            "thinking": (
                {"type": "thinking", "thinking": "", "signature": ""},
                {"type": "thinking_delta", "thinking": piece},
            ),
            "arguments": (cls._use("call_1", "read_log", {}), {"type": "input_json_delta", "partial_json": piece}),
        }[kind]
        yield event("message_start", message=cls._message(body, [], None, (1, 1)))
        yield event("content_block_start", index=0, content_block=block)
        yield from repeat(event("content_block_delta", index=0, delta=delta))

    @staticmethod
    def _use(call_id, name, arguments):
        return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}

    @staticmethod
    def _reason(reply):
        if reply.ends == "refused":
            return "refusal"
        return "max_tokens" if reply.cut else "tool_use" if reply.calls else "end_turn"

    @staticmethod
    def _message(body, content, reason, usage):
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": content}
        counts = {"input_tokens": usage[0], "output_tokens": usage[1]}
        return head | {"stop_reason": reason, "stop_sequence": None, "usage": counts}
