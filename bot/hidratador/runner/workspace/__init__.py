"""Where an agent's work lives: the user's checkout, worktrees, inspection and saving."""
