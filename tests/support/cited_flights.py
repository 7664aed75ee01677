"""Flights with citations, for the viewer and the export, and ledgers of any size."""

from tailplane.ledger import operations as ledgers
from tests.support.cli import as_json, use
from tests.support.forges.git_folder import GitFolder
from tests.support.models import Reply, ScriptedModel, call, cite, diagnosis, say

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
MARKUP = "</script><img src=x onerror=window.ran=1><b>loud</b>"
ODD_PATH = "src/<img src=x>.py"
FAILURE = f"E   KeyError: 'currency' {MARKUP}"
TAX = "".join(f"BAND_{n} = {n}\n" for n in range(1, 100)) + f'RATE = 2\nKEY = "{TOKEN}"\nHOST = "build-host-7"\n'
FINDING = f"See src/tax.py:100. ![seen](http://127.0.0.1:9/a.png) [run](javascript:window.ran=1) {MARKUP}"


def shop(folder):
    repo = GitFolder(folder / "shop")
    files = {"src/tax.py": TAX.replace("RATE = 2", "RATE = 1"), ODD_PATH: f"# {MARKUP}\n", "vault/plan.txt": "walnut\n"}
    repo.commit("Start", files)
    repo.commit("Raise", {"src/tax.py": TAX})
    return repo


def write_log(folder, total, failure_at, **lines):
    """Line N says `step N`, unless given as `at_N`."""
    said = {failure_at: FAILURE} | {int(name[3:]): text for name, text in lines.items()}
    (folder / "ci.log").write_text("".join(f"{said.get(n) or f'step {n}'}\n" for n in range(1, total + 1)))
    return folder / "ci.log"


def scripted(monkeypatch, words, *script):
    with ScriptedModel("openai", *script) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        return as_json(*words, code=None)


def diagnose(monkeypatch, repo, log, failure_at, *flags):
    evidence = cite("log", failure_at, FAILURE), cite("src/tax.py", 100, "RATE = 2"), cite(ODD_PATH, 1, f"# {MARKUP}")
    words = ("diagnose", log, "--repo", repo.path, "--base", "HEAD~1", *flags)
    flight = scripted(monkeypatch, words, diagnosis(*evidence, root_cause=MARKUP))
    assert len(flight["diagnosis"]["evidence"]) == 3
    return flight


def investigate(monkeypatch, repo):
    seen = {"summary": MARKUP, "kind": "observation", "source": "src/tax.py:100", "quote": "RATE = 2"}
    steps = (
        ("add_hypothesis", {"statement": f"The rate was raised {MARKUP}"}),
        ("add_evidence", seen),
        ("decide_hypothesis", {"hypothesis": "H1", "verdict": "supported", "cites": ["E1"]}),
    )
    proposal = call("propose_landing", title="The rate", description=FINDING)
    words = ("investigate", f"Why is tax high? {MARKUP}", "--repo", repo.path)
    return scripted(
        monkeypatch, words, Reply(calls=steps), proposal, call("request_stop", reason="goal_answered"), say(".")
    )


def ledger_of(hypotheses):
    """Of each three, one is ruled out, one is blocked by a gap, and one is supported by an inference."""
    state = ledgers.create_investigation("Why is tax high?")
    for n in range(1, hypotheses + 1):
        state = ledgers.add_hypothesis(state, f"Band {n} is applied twice")
        state = ledgers.add_evidence(state, f"Band {n} is set once", "observation", (), f"src/tax.py:{n}", f"BAND_{n}")
        if n % 3 == 2:
            state = ledgers.add_gap(state, f"Who reads band {n}?", [f"H{n}"])
            continue
        if n % 3 == 0:
            state = ledgers.add_evidence(state, "Both paths add it", "inference", ["E1", f"E{len(state.evidence)}"])
        verdict = "refuted" if n % 3 else "supported"
        state = ledgers.decide_hypothesis(state, f"H{n}", verdict, [f"E{len(state.evidence)}"])
    return state.as_ledger()
