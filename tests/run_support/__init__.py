"""Stand-ins and recordings for the runner's tests."""
