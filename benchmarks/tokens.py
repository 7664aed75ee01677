"""The input tokens of a diagnosis with no tool call, on each LogDx-CI log, against a scripted model.

Usage: python -m benchmarks.tokens LOGS
"""

import json
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tokenizers import CompiledTokenizer, Tokenizer

from tests.support.cli import as_json
from tests.support.forges.git_folder import GitFolder
from tests.support.models import Request, ScriptedModel, diagnosis, say

TARGET, CHANGED_FILES = 8_000, 60
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def large_change(path: Path) -> Path:
    """Larger than a diff summary may be."""
    folder = GitFolder(path)
    for rate in (1, 2):
        lines = "".join(f"def price_{n}(order):\n    return order.amount * {rate}\n" for n in range(40))
        folder.commit(f"Charge at {rate}", {f"shop/part_{n}.py": lines for n in range(CHANGED_FILES)})
    return folder.path


def tokens_of(request: Request, tokenizer: CompiledTokenizer) -> int:
    messages = [str(message["content"]) for message in request.body["messages"]]
    schemas = [json.dumps(request.body[part]) for part in ("tools", "response_format") if part in request.body]
    return sum(len(tokenizer.encode(text).ids) for text in messages + schemas)


def diagnosed(log: Path, repository: Path, tokenizer: CompiledTokenizer) -> int:
    with ScriptedModel("openai", say("The failure is plain from the log."), diagnosis()) as model:
        os.environ.update(model.env())
        as_json("diagnose", log, "--repo", repository, "--base", "HEAD~1", "--model", model.name)
    assert len(model.requests) == 2
    return sum(tokens_of(request, tokenizer) for request in model.requests)


if __name__ == "__main__":
    tokenizer = Tokenizer.from_pretrained(TOKENIZER).compile()
    with TemporaryDirectory() as folder:
        os.environ["TAILPLANE_HOME"] = f"{folder}/home"
        repository = large_change(Path(folder, "shop"))
        counts = [diagnosed(log, repository, tokenizer) for log in sorted(Path(sys.argv[1]).glob("logdx/*.log.gz"))]
    print(f"{len(counts)} logs: median {median(counts):,.0f}, most {max(counts):,} tokens (target: under {TARGET:,})")
    sys.exit(max(counts) >= TARGET)
