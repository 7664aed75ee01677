"""Checks between documents: every name refers to something, and every kind composes."""

from collections.abc import Mapping

from tailplane.rules.compose import overlap
from tailplane.rules.documents import ROOT, WORK_KINDS, Layer, Root, WorkKind
from tailplane.rules.inheritance import MAX_EXTENDS, Flattened, chain_of, flatten
from tailplane.rules.loading.problems import Path, advice, nearest, quoted
from tailplane.rules.loading.reading import Source


class Agreement:
    """Adds each fault to the document that must change, leaving out those that follow from another fault."""

    def __init__(self, root: Source[Root], kinds: Mapping[str, Source[WorkKind]]) -> None:
        self._root_source, self._kind_sources = root, kinds
        self._root = root.document or Root()
        self._kinds = {name: source.document for name, source in kinds.items() if source.document}

    def check(self) -> None:
        self._check_root()
        for name, kind in self._kinds.items():
            source = self._kind_sources[name]
            self._check_root_only(source, kind)
            self._check_references(source, kind)
            if chain := self._whole_chain(name):
                self._check_chain(chain)

    def _check_root(self) -> None:
        source, root = self._root_source, self._root
        self._check_references(source, root)
        own = Flattened()
        own.add(ROOT, root)
        self._check_obligation_names(own, [], "root")
        if root.environments is not None and not self._root_lost(("environments",)):
            for name in set(root.learned or ()) - set(root.environments):
                source.complain(
                    ("learned", name), f"`{name}` is not in `environments`: {advice(name, root.environments)}"
                )

    def _check_root_only(self, source: Source[WorkKind], kind: WorkKind) -> None:
        for (path, value), (_, roots) in zip(_root_only(kind), _root_only(self._root), strict=True):
            if value is not None and value != roots and not self._root_lost(path) and not source.dropped(path):
                source.complain(path, f"Only root may set `{'.'.join(path)}`: remove it, or repeat root's value.")

    def _check_references(self, source: Source[Root] | Source[WorkKind], layer: Layer) -> None:
        servers, models = self._root.mcp_servers or {}, self._root.models
        for name, loop in (layer.loops or {}).items():
            for tool in loop.mcp:
                server = tool.partition("/")[0]
                if server not in servers and not self._root_lost(("mcp-servers", server)):
                    ending = advice(server, servers, "add it to root's `mcp-servers`.")
                    source.complain(("loops", name, "mcp", tool), f"There is no MCP server `{server}`: {ending}")
            # A name's provider may be implied, so the exact comparison waits until a flight opens.
            if loop.model and models is not None and _bare(loop.model) not in map(_bare, models):
                message = f"Root's `models` does not allow {quoted(loop.model)}: {advice(loop.model, models)}"
                source.complain(("loops", name, "model"), message)
        for name, destination in (layer.destinations or {}).items():
            for opened in destination.opens or ():
                self._check_kind(source, ("destinations", name, "opens", opened), opened, flies=True)
        if isinstance(layer, WorkKind):
            for family in layer.consults or ():
                self._check_kind(source, ("consults", family), family)
            if layer.extends:
                self._check_kind(source, ("extends",), layer.extends)
            if layer.without_model:
                self._check_kind(source, ("without-model",), layer.without_model, flies=True)
                self._check_needs_no_model(source, layer.without_model)
            for name in layer.obligations.keys() & self._root.obligations.keys():
                source.complain(("obligations", name), f"Root also declares the obligation `{name}`: rename this one.")

    def _check_kind(self, source: Source[Root] | Source[WorkKind], path: Path, name: str, flies: bool = False) -> None:
        if name not in self._kind_sources:
            ending = advice(name, self._kind_sources, f"add {WORK_KINDS}{name}.yaml.")
            source.complain(path, f"There is no work kind `{name}`: {ending}")
        elif flies and name in self._kinds and self._kinds[name].abstract:
            source.complain(path, f"`{name}` is abstract, so it cannot fly: name a kind that extends it.")

    def _check_needs_no_model(self, source: Source[Root] | Source[WorkKind], name: str) -> None:
        chain = chain_of(self._kinds, name) if name in self._kinds else []
        loops = flatten(self._kinds, chain).loops.values()
        if any(loop.executor == "frontier" for loop in loops) and not self._lost(chain, ("loops",)):
            source.complain(("without-model",), f"`{name}` needs a model too: name a kind with `executor: none`.")

    def _whole_chain(self, name: str) -> list[str] | None:
        source, chain = self._kind_sources[name], chain_of(self._kinds, name)
        beyond = self._kinds[chain[-1]].extends
        if beyond == name:
            source.complain(("extends",), f"`extends` forms a cycle ({' > '.join([*chain, name])}): break it.")
        elif beyond is None and len(chain) == MAX_EXTENDS + 2:
            message = f"`extends` goes more than {MAX_EXTENDS} deep ({' > '.join(chain)}): extend an earlier kind."
            source.complain(("extends",), message)
        elif beyond is None and len(chain) <= MAX_EXTENDS + 1 and not self._lost(chain, ("extends",)):
            return chain
        return None

    def _check_chain(self, chain: list[str]) -> None:
        source, kind = self._kind_sources[chain[0]], self._kinds[chain[0]]
        inherited = flatten(self._kinds, chain[1:]).entries() if kind.remove else []
        for entry in kind.remove:
            if entry not in inherited and not self._lost(chain[1:], tuple(entry.split(".", 1))):
                roots = entry.removeprefix("obligations.") in self._root.obligations
                ending = "root's obligations hold for every kind." if roots else advice(entry, inherited)
                source.complain(("remove", entry), f"{quoted(entry)} is no inherited entry to remove: {ending}")
        if (scope := kind.context.scope) and overlap(self._root.context.scope, scope) is None:
            message = f"Neither the scope `{scope}` nor root's `{self._root.context.scope}` contains the other"
            source.complain(("context", "scope"), f"{message}: put this one inside root's.")
        if kind.abstract or source.dropped(("abstract",)):
            return
        work = flatten(self._kinds, chain)
        for field, present, remedy in (
            ("produces", "produces" in work.values, "list the facts that it yields, or write `produces: []`"),
            ("loops", bool(work.loops) or kind.loops == {}, "add one, as root's is only for flights with no kind"),
            ("destinations", bool(work.destinations) or kind.destinations == {}, "add one, such as `kind: none`"),
        ):
            if not present and not self._lost(chain, (field,)):
                source.complain((), f"The work kind has no `{field}`: {remedy}.")
        self._check_obligation_names(work, chain, "root or the work kind")

    def _check_obligation_names(self, work: Flattened, chain: list[str], where: str) -> None:
        declared = self._root.obligations | work.obligations
        uses = [("loops", key, "discharges", name) for key, one in work.loops.items() for name in one.discharges]
        uses += [
            ("destinations", key, "requires", name) for key, one in work.destinations.items() for name in one.requires
        ]
        for path in uses:
            name = path[-1]
            if name in declared or self._root_lost(("obligations", name)) or self._lost(chain, ("obligations", name)):
                continue
            origin = work.origins[path[0]]
            source = self._root_source if origin == ROOT else self._kind_sources[origin.removeprefix(WORK_KINDS)]
            near = nearest(name, declared)
            ending = f"did you mean `{near}`?" if near else f"declare it under `obligations` in {where}."
            source.complain(path, f"`{path[2]}` names the obligation `{name}`, which is not declared: {ending}")

    def _root_lost(self, path: Path) -> bool:
        return self._root_source.document is None or self._root_source.dropped(path)

    def _lost(self, chain: list[str], path: Path) -> bool:
        return any(self._kind_sources[name].dropped(path) for name in chain)


def _root_only(layer: Layer) -> list[tuple[tuple[str, ...], object]]:
    """The path and value of each field that only root may set. Lists become sets, so order does not count."""
    fields = {
        ("repositories",): layer.repositories and tuple(map(str.lower, layer.repositories)),
        ("environments",): layer.environments,
        ("models",): layer.models,
        ("learned",): layer.learned,
        ("mcp-servers",): layer.mcp_servers,
        ("context", "hidden"): layer.context.hidden,
        ("context", "readable"): layer.context.readable,
    }
    return [(path, set(value) if isinstance(value, tuple) else value) for path, value in fields.items()]


def _bare(model: str) -> str:
    return model.rpartition(":")[2]
