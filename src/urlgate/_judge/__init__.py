"""Runs a policy's rules on one target and host."""
