"""From a server's request to a decision, and from that back to the server."""
