"""Other people's apps. Each runs behind the policy whose keys are in $POLICY, as JSON."""

import json
import os

from urlgate import Policy
from urlgate.wsgi import UrlGateMiddleware

POLICY_KEYS = json.loads(os.environ["POLICY"])


def gated(app):
    return app if POLICY_KEYS is None else UrlGateMiddleware(app, Policy(**POLICY_KEYS))
