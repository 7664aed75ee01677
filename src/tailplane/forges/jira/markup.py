"""A model's Markdown as Jira's rich text. Neither form can hold a mention, a link or a macro."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tailplane.facts.errors import BadInput
from tailplane.reports.escaping import printable
from tailplane.reports.prose import Block, blocks_of

FIELD_CHARS = 32_767
_WIKI_SYNTAX = re.compile(r"[*_{}\[\]!|^~+#?-]")
Json = dict[str, Any]


def rich_text(markdown: str, cloud: bool) -> Json | str:
    """Convert Markdown for Jira. If the result is too long for a field, send the text as one code block."""
    for blocks in (blocks_of(markdown), [Block("code", printable(markdown))]):
        value = _document(blocks) if cloud else "\n\n".join("\n".join(_wiki(block, "")) for block in blocks)
        written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        # Jira counts in UTF-16.
        size = len(written.encode("utf-16-le")) // 2
        if blocks and size <= FIELD_CHARS:
            return value
    raise BadInput(f"In Jira's format the text is {size:,} characters, and a field holds {FIELD_CHARS:,}: shorten it.")


def _document(blocks: Sequence[Block]) -> Json:
    return {"type": "doc", "version": 1, "content": [_node(block) for block in blocks]}


def _node(block: Block) -> Json:
    if block.kind == "code":
        return {"type": "codeBlock", "content": [{"type": "text", "text": block.text}]}
    if block.items:
        items = [{"type": "listItem", "content": _item(item)} for item in block.items]
        return {"type": "bulletList" if block.kind == "bullets" else "orderedList", "content": items}
    content = [
        {"type": "text", "text": piece, **({"marks": [{"type": "code"}]} if index % 2 else {})}
        for index, piece in enumerate(re.split("`([^`]+)`", block.text))
        if piece
    ]
    return {"type": block.kind, "content": content, **({"attrs": {"level": 3}} if block.kind == "heading" else {})}


def _item(blocks: Sequence[Block]) -> list[Json]:
    """A list's item holds no heading, and cannot start with a list."""
    lead = [Block("paragraph")] if blocks[0].items else []
    return [_node(one._replace(kind="paragraph") if one.kind == "heading" else one) for one in (*lead, *blocks)]


def _wiki(block: Block, bullets: str) -> Iterator[str]:
    # Jira looks for mentions in the source, even inside a block that is not formatted.
    text = block.text.replace("[~", "[\u200b~")
    if block.kind == "code":
        yield "{noformat}\n" + re.sub(r"(?i)\{(?=noformat)", "{\u200b", text) + "\n{noformat}"
    elif not block.items:
        escaped = _WIKI_SYNTAX.sub(r"\\\g<0>", text.replace("\\", "&#92;"))
        yield ("h3. " if block.kind == "heading" else "") + re.sub("`([^`]+)`", r"{{\1}}", escaped)
    for item in block.items:
        deeper = bullets + ("*" if block.kind == "bullets" else "#")
        first, *rest = (line for one in item for line in _wiki(one, deeper))
        yield from (first if item[0].items else f"{deeper} {first}", *rest)
