def logged(caplog):
    """What urlgate logged about requests, without its warnings at start-up."""
    return [r for r in caplog.records if r.name == "urlgate" and r.module != "settings"]
