"""Says which extra to install when an integration's framework is missing."""

from importlib import import_module


def require(framework: str) -> None:
    """Each extra has its framework's name."""
    try:
        import_module(framework)
    except ModuleNotFoundError as error:
        if error.name != framework:
            raise
        raise ModuleNotFoundError(
            f"urlgate_{framework} needs {framework}: install the extra, urlgate[{framework}]",
            name=framework,
        ) from None
