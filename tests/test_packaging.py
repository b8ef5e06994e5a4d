"""The distribution, installed outside the checkout and with no framework."""

import ast
import subprocess
import sys
import zipfile

import pytest

from tests.support.needs import missing
from tests.support.processes import ROOT

PACKAGES = ["urlgate", "urlgate_django", "urlgate_starlette", "urlgate_werkzeug"]


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def wheel(folder):
    # By way of the source distribution, so that it is tested too.
    built = run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    assert built.returncode == 0, built.stderr
    (path,) = folder.glob("*.whl")
    assert {f"{name}/py.typed" for name in PACKAGES} <= set(zipfile.ZipFile(path).namelist())
    return path


def git_url(folder):
    return f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else missing("not a git checkout")


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_works(source, tmp_path):
    python, env = tmp_path / "env/bin/python", tmp_path / "env"
    run(sys.executable, "-m", "venv", "--without-pip", env)
    installed = run(sys.executable, "-m", "pip", "--python", python, "install", source(tmp_path))
    assert installed.returncode == 0, installed.stderr

    code = "import urlgate.asgi, urlgate.wsgi; print(urlgate.check('/%61', 'é.test').url)"
    assert run(python, "-c", code, cwd=tmp_path).stdout == "http://xn--9ca.test/a\n"
    assert run(env / "bin/urlgate", "explain", "/..", cwd=tmp_path).stdout.startswith("reject")
    for extra in ("django", "starlette", "werkzeug"):
        failed = run(python, "-c", f"import urlgate_{extra}", cwd=tmp_path)
        assert f"urlgate[{extra}]" in failed.stderr


def test_the_core_imports_nothing_heavy():
    heavy = "{'idna', 'regex', 'tomllib', 'starlette', 'django', 'werkzeug'}"
    code = (
        f"import sys, urlgate; urlgate.check('/%61', 'A.test'); print({heavy} & {{*sys.modules}})"
    )
    assert run(sys.executable, "-c", code).stdout == "set()\n"


# Lowest first. A module imports only from its own layer and those below.
LAYERS = [
    "errors verdict sniff extras",
    "escapes unicode segments idna lookalike",
    "target layers spelling host host_header path query",
    "rules ruleset fastpath rulebook validation policy_file policy offsets judgement",
    "stages judge",
    "components iri urls __init__",
    "prefix arrival responses amendments renaming log gate framework_setting scope environ",
    "asgi wsgi",
    "cli __main__",
]
LAYER_OF = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}


@pytest.mark.parametrize("path", sorted((ROOT / "src/urlgate").glob("*.py")), ids=lambda p: p.stem)
def test_imports_point_one_way(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            names = [node.module] if node.module else [alias.name for alias in node.names]
            assert all(LAYER_OF[name] <= LAYER_OF[path.stem] for name in names)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            top = (getattr(node, "module", None) or node.names[0].name).split(".")[0]
            assert top in {*sys.stdlib_module_names, "idna", "regex"}
