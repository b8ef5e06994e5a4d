"""Building, comparing and checking URLs outside a request."""
