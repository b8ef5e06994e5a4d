"""The rule table, and each rule's function."""
