"""Imports run one way: no module reaches itself, even lazily or only for its types."""

from graphlib import CycleError, TopologicalSorter

import pytest


def test_no_modules_import_each_other_in_a_circle():
    grimp = pytest.importorskip("grimp", reason="it comes with import-linter, in the dev extra")
    graph = grimp.build_graph("afinn_torch", "afinn_features", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "afinn_torch.rules.schema" in imports["afinn_torch.rules.rulebase"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))
