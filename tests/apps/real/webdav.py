"""WsgiDAV, open to anyone, on the folder $FOLDER."""

import os

from wsgidav.wsgidav_app import WsgiDAVApp

from . import gated

config = {
    "provider_mapping": {"/": os.environ["FOLDER"]},
    "simple_dc": {"user_mapping": {"*": True}},
}
app = gated(WsgiDAVApp(config))
