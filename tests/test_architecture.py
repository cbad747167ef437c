import ast
from pathlib import Path

import microfacies

CHAIN = """errors runtime readers catalog views methods decisions fitting results outputs
synthetic api page cli"""


def test_each_folder_imports_only_from_its_left():
    order, root = CHAIN.split(), Path(microfacies.__file__).parent
    pairs = set()
    for file in root.glob("*/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("microfacies."):
                pairs.add((file.relative_to(root).parts[0], node.module.split(".")[1]))
    assert ("api", "fitting") in pairs
    assert [(a, b) for a, b in pairs if order.index(b) > order.index(a)] == []
