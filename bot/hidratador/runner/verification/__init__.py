"""Verification of a commit in fresh checkouts, and what it shows about the tests."""
