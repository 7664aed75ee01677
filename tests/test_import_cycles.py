"""import-linter's acyclic contract treats a folder as one unit, so cycles between modules are checked here."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    """Imports inside functions and under TYPE_CHECKING count too. A CycleError names the modules."""
    graph = grimp.build_graph("tailplane", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    order = list(TopologicalSorter(imports).static_order())

    assert order.index("tailplane.flights.opening") < order.index("tailplane.flights.service")
