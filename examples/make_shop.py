"""Turn examples/shop into a git repository of two commits: the last green one, then the one that broke it.

With --branch, the commit that broke it is one of five on a branch.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BROKEN = 'order["currency"]'
WORKING = 'order.get("currency", "EUR")'
# Each commit's subject, with the text that it replaces in the invoice module and the text that it puts there.
BREAKING = ("Read the currency directly", WORKING, BROKEN)
BRANCH = (
    ("Bill in dollars too", '"£"}', '"£", "USD": "$"}'),
    ("Simplify the total's format", ":.02f}", ":.2f}"),
    BREAKING,
    ("Put the price first", 'item["quantity"] * item["cents"]', 'item["cents"] * item["quantity"]'),
    ("Say whose invoices they are", "Invoices.", "Invoices for the shop's orders."),
)
# With these the commits have the same ids on every machine.
AUTHOR = {"NAME": "tailplane example", "EMAIL": "example@tailplane.invalid", "DATE": "2026-01-05T10:00:00Z"}


def make_shop(folder, branch=False):
    shutil.copytree(Path(__file__).with_name("shop"), folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    invoice = folder / "shop" / "invoice.py"
    edits = BRANCH if branch else (BREAKING,)
    text = invoice.read_text("utf-8")
    for _, before, after in reversed(edits):
        text = text.replace(after, before)
    variables = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in AUTHOR.items()}

    def git(*words):
        subprocess.run(
            ["git", "-c", "commit.gpgsign=false", *words], cwd=folder, env=os.environ | variables, check=True
        )

    def commit(subject):
        invoice.write_text(text, "utf-8")
        git("add", ".")
        git("commit", "--quiet", "--no-verify", "--message", subject)

    git("init", "--quiet", "--initial-branch=main")
    commit("Add invoices")
    if branch:
        git("switch", "--quiet", "--create", "tidy-invoices")
    for subject, before, after in edits:
        text = text.replace(before, after)
        commit(subject)


if __name__ == "__main__":
    make_shop(Path(sys.argv[1]), branch="--branch" in sys.argv[2:])
