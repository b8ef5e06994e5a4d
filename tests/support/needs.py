"""What tests need from outside the checkout.

In CI a missing thing fails; elsewhere it skips. A clone has no public data, so in CI too its tests
skip if the whole folder is absent.
"""

import gzip
import json
import os
import shutil
import sysconfig

import pytest

from benchmarks.data import DATA


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", ""), "/usr/sbin"]
    search_path = os.pathsep.join(folders)
    return shutil.which(name, path=search_path) or missing(f"{name} is not installed")


def data_file(name):
    if not DATA.exists():
        pytest.skip(f"no public data at {DATA}; see docs/contributing.md")
    path = DATA / name
    if not path.exists():
        missing(f"the public data lacks {path}; see docs/contributing.md")
    return path


def data_lines(name):
    content = data_file(name).read_bytes()
    return (gzip.decompress(content) if name.endswith(".gz") else content).splitlines()


def wpt_cases(name):
    return [
        case for case in json.loads(data_file(f"wpt/{name}").read_bytes()) if type(case) is dict
    ]
