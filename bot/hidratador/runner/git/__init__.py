"""The user's checkout, and the worktree that an agent is given."""
