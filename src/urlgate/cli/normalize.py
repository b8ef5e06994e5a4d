"""`urlgate normalize`: one URL in, one line out."""

import json
import os.path
import sys
from argparse import Namespace

from .._text.percent import to_text
from .._toolkit.urls import normalize_url
from ..errors import RejectedError
from ..policy import Policy
from .inputs import read_lines, sources, title_of
from .terminal import complain, printable


def run(options: Namespace, policy: Policy) -> int:
    status = 0
    for name in sources(options.files):
        # Whoever feeds a pipe may be waiting for each answer.
        is_stream = not os.path.isfile(name)
        for number, line in enumerate(read_lines(name, show_progress=not sys.stdout.isatty()), 1):
            url, rule = "", None
            try:
                url = normalize_url(line, policy) if line.strip() else ""
            except RejectedError as error:
                status, rule = 1, error.rule
                complain(f"{title_of(name)}, line {number}: {error}")
            if options.json:
                record = {"line": number, "input": to_text(line), "url": url or None, "rule": rule}
                print(json.dumps(record), flush=is_stream)
            else:
                print(printable(url), flush=is_stream)
    return status
