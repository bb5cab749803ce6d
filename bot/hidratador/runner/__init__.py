"""Runs an agent on a task, from the claim to the pull request."""
