"""The package is a chain of layers, and its imports form no circle."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import microfacies

CHAIN = """version errors arrays options record runtime readers catalog views embedding methods
targets fitting results logs outputs synthetic api transformers review __init__ cli __main__"""
ROOT = Path(microfacies.__file__).parent
FILES = {
    ".".join(file.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in ROOT.rglob("*.py")
}


def find_imports(code, package):
    """The package's modules that `code` imports, or names in a string as `import_module` takes."""
    names = []
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                home = resolve_name("." * node.level + (node.module or ""), package)
                whole = [f"{home}.{alias.name}" for alias in node.names]
                names += [name if name in FILES else home for name in whole]
            case ast.Call(func=called, args=[ast.Constant(str(name)), *_]):
                if ast.unparse(called).endswith(("import_module", "__import__")):
                    names.append(resolve_name(name, package))
            case ast.Constant(str(name)) if "." in name:
                names.append(name)
    return {name for name in names if name in FILES}


@pytest.fixture(scope="module")
def imports():
    return {
        module: find_imports(
            file.read_text(encoding="utf-8"), ".".join(file.relative_to(ROOT.parent).parts[:-1])
        )
        for module, file in FILES.items()
    }


@pytest.mark.parametrize(
    "code",
    [
        "import microfacies.cli.flags",
        "import microfacies.cli.flags as flags",
        "from microfacies.cli import flags",
        "from microfacies.cli.flags import Data",
        "from ..cli.flags import Data",
        "from ..cli import flags",
        "def late():\n    from microfacies.cli import flags",
        "if TYPE_CHECKING:\n    from microfacies.cli import flags",
        "import_module('..cli.flags', __package__)",
        "TABLE = {'name': 'microfacies.cli.flags'}",
    ],
)
def test_every_form_of_import_is_seen(code):
    assert find_imports(code, "microfacies.views") == {"microfacies.cli.flags"}


def test_each_layer_imports_only_from_those_before_it(imports):
    def rank(module):
        return CHAIN.split().index([*module.split("."), "__init__"][1])

    assert "microfacies.fitting.model" in imports["microfacies.api.predict"]
    assert [(a, b) for a, used in imports.items() for b in used if rank(b) > rank(a)] == []


def test_no_imports_form_a_circle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(FILES)


def test_a_package_does_not_hide_the_verb_of_its_name():
    from microfacies.review.serving import review

    assert microfacies.review is review
