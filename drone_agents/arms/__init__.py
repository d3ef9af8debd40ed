"""The three arms of the protocol."""
