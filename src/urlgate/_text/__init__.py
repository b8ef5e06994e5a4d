"""Codecs: percent escapes, Unicode and IDNA."""
