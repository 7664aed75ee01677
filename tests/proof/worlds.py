"""Made-up repositories for the planner. A tree maps a place to its text, and a function says how a run ends."""

import random
from collections import Counter

from tailplane.facts.proof import Hunk
from tailplane.proof.experiments import Case, Outcome
from tailplane.proof.ladder import plan

BUG, TEST = ("src/a.py", 500), ("tests/test_a.py", 1)


class World:
    def __init__(self, older=0):
        self.trees, self.graph, self.hints, self.choosing = {"root": {TEST: "test"}}, {"root": []}, [], {}
        self.head, self.unvaried, self.failing_at = "root", None, None
        self.innocent(older)
        self.base = self.head

    def commit(self, edits, parents=None):
        name, parents = f"c{len(self.trees)}", parents or [self.head]
        tree = {place: text for parent in parents for place, text in self.trees[parent].items()}
        self.trees[name] = {place: text for place, text in (tree | edits).items() if text}
        self.graph[name], self.head = parents, name
        return name

    def innocent(self, count):
        for _ in range(count):
            self.commit({("src/b.py", 10 * len(self.trees)): "# a comment"})

    def tree_of(self, setup):
        tree = dict(self.trees[setup.commit])
        if setup.carried:
            tree |= {place: text for place, text in self.trees[self.head].items() if self.is_test(place[0])}
        tree |= {(hunk.path, hunk.first): hunk.lines[0][1:] for hunk in setup.undone}
        return {place: text for place, text in tree.items() if text}

    def prove(self, judge, **case):
        """`judge(tree, setup)` gives a result, or that with more of an outcome's fields."""
        case, outcomes, made = Case(**{"head": self.head, "base": self.base, **case}), [], []
        while (planned := plan(case, self, outcomes)).experiments and len(made) < case.most_runs:
            for experiment in planned.experiments[: case.most_runs - len(made)]:
                tree = self.tree_of(experiment.setup)
                said = judge(tree, experiment.setup) if TEST in tree else ("other", {"missing": True})
                result, more = (said, {}) if isinstance(said, str) else said
                outcomes.append(Outcome(experiment.setup.key, result, **more))
                made.append(experiment)
        self.made, self.outcomes, self.case = made, outcomes, case
        return planned.proof

    def parents(self, commit):
        return self.graph[commit]

    def subject(self, commit):
        return f"Subject of {commit}"

    def held_by(self, commit):
        held, waiting = set(), [commit]
        while waiting:
            held.add(one := waiting.pop())
            waiting += [parent for parent in self.graph[one] if parent not in held]
        return held

    def line(self, old, new):
        held = self.held_by(old)
        return [commit for commit in [new, *self.ancestors(new)] if commit not in held][::-1]

    def change(self):
        own = self.held_by(self.head) - self.held_by(self.base)
        return [commit for commit in self.trees if commit in own]

    def ancestors(self, commit):
        found = []
        while self.graph[commit]:
            found.append(commit := self.graph[commit][0])
        return found

    def suspects(self, commits):
        return [commit for commit in self.hints if commit in commits]

    def undoing(self, old, new):
        was, now, head = self.trees[old], self.trees[new], self.trees[self.head]
        return [
            Hunk(
                path=place[0],
                first=place[1],
                last=place[1],
                lines=(f"-{was.get(place, '')}", f"+{head.get(place, '')}"),
            )
            for place in {**was, **now}
            if was.get(place) not in (now.get(place), head.get(place))
        ]

    def editors(self, hunks, since):
        def texts(commit):
            return [self.trees[commit].get((hunk.path, hunk.first)) for hunk in hunks]

        return [commit for commit in self.line(since, self.head)[::-1] if texts(commit) != texts(self.graph[commit][0])]

    def is_test(self, path):
        return path.startswith("tests/")

    def is_at_the_failure(self, hunk):
        return (hunk.path, hunk.first) == self.failing_at

    def doubt(self):
        return self.unvaried

    def doubt_of_packages(self):
        return self.unvaried

    def chooser(self, package):
        return self.choosing.get(package.name)


def fails_with_the_bug(tree, _):
    return "failed" if BUG in tree else "passed"


def simulate(trials, seed):
    """Failures that come and go at a random rate. Counts the verdicts, and those that blame something innocent."""
    chance, counts = random.Random(seed), Counter()
    for _ in range(trials):
        world, rate = World(older=chance.choice([0, 5])), chance.uniform(0.02, 0.98)
        world.innocent(chance.randint(1, 12))
        proof = world.prove(lambda *_, rate=rate: "failed" if chance.random() < rate else "passed")
        blamed = proof.confirmed and proof.verdict != "flaky"
        counts[proof.verdict] += 1
        counts["false blame"] += blamed or proof.attribution not in ("flaky", "unknown")
    return counts
