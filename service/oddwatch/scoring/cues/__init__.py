"""The ways of being odd, one to a file."""
