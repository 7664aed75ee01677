"""OpenAI's Responses protocol, for the scripted model: what it accepts, and how it words a reply."""

import json
from itertools import count

from tests.support.models.wire import OpenAI, pieces


class Responses(OpenAI):
    provider, model, path = "openai", "gpt-6.1-sol", "/v1/responses"

    @staticmethod
    def tools(body):
        return [tool["name"] for tool in body.get("tools", [])]

    @staticmethod
    def results(body):
        return [item["output"] for item in body["input"] if item.get("type") == "function_call_output"]

    @staticmethod
    def violations(body):
        def ids(kind):
            return sorted(item["call_id"] for item in body["input"] if item.get("type") == kind)

        if body.get("max_output_tokens", 16) < 16:
            yield "max_output_tokens must be at least 16."
        if ids("function_call") != ids("function_call_output"):
            yield "Each function call needs exactly one output."
        for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
            if item.get("type") == "reasoning" and not following.get("id"):
                yield "A reasoning item was provided without its required following item."

    @classmethod
    def stream(cls, body, reply, usage):
        numbers, turn = count(), len(body["input"])

        def event(kind, **fields):
            return f"event: {kind}\ndata: {json.dumps({'type': kind, 'sequence_number': next(numbers)} | fields)}\n\n"

        def response(status, **fields):
            head = {"id": "resp_1", "object": "response", "created_at": 1760000000, "model": body["model"]}
            settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
            return head | settings | {"status": status, "output": []} | fields

        yield event("response.created", response=response("in_progress"))
        output = []
        for index, (empty, whole, kind, text) in enumerate(cls._items(reply, turn)):
            place = {"output_index": index, "item_id": whole["id"], "content_index": 0, "summary_index": 0}
            yield event("response.output_item.added", output_index=index, item=whole | empty)
            yield from (event(f"response.{kind}.delta", delta=piece, logprobs=[], **place) for piece in pieces(text))
            yield event("response.output_item.done", output_index=index, item=whole)
            output.append(whole)
        if reply.hangs or reply.ends == "early":
            return
        if reply.ends == "overloaded":
            error = {"code": "server_is_overloaded", "message": "Our servers are currently overloaded."}
            yield event("response.failed", response=response("failed", error=error))
            return
        counts = {"input_tokens": usage[0], "output_tokens": usage[1], "total_tokens": sum(usage)}
        counts |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
        reason = "max_output_tokens" if reply.cut else "content_filter" if reply.ends == "refused" else None
        status, details = ("incomplete", {"reason": reason}) if reason else ("completed", None)
        ended = response(status, output=output, usage=counts, incomplete_details=details)
        yield event(f"response.{status}", response=ended)

    @staticmethod
    def _items(reply, turn):
        """Each item's fields as it starts, the whole item, and the name and text of its deltas."""
        if reply.thinking:
            item = {"type": "reasoning", "id": f"rs_{turn}", "summary": [], "encrypted_content": f"sealed-{turn}"}
            yield {"encrypted_content": None}, item, "reasoning_summary_text", ""
        if reply.text:
            item = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "status": "completed"}
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            yield {"content": []}, item | {"content": content}, "output_text", reply.text
        for call_id, name, arguments in reply.calls:
            item = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
            yield {"arguments": ""}, item | {"arguments": arguments}, "function_call_arguments", arguments
