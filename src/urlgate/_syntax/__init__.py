"""The parts of a request target."""
