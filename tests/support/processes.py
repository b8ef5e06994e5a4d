"""Tests start their servers as the demo and the benchmarks do."""

from examples.processes import ROOT, free_port, python, serving

__all__ = ["ROOT", "free_port", "python", "serving"]
