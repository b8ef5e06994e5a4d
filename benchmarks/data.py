"""Where the public data is, if it is there at all. docs/contributing.md lists its files."""

import os
from pathlib import Path

from examples.processes import ROOT

DATA = Path(os.environ.get("URLGATE_DATA", ROOT.parent / "shared" / "data"))
