"""The distribution, installed outside the checkout and with no framework."""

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
def test_the_package_installs_and_works(source, tmp_path):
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
