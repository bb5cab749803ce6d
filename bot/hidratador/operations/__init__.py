"""What people and workers ask of a board, built on the engine's one path."""
