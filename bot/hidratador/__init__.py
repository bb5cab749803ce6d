"""Run many coding agents, and people, on one GitHub repository."""
