"""Reads requests from access logs, and tells the format from each line."""

from ...entry import Entry, entry_from_url, method_from
from .reader import LogReader

__all__ = ["Entry", "LogReader", "entry_from_url", "method_from"]
