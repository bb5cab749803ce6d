"""What a worker reads: selected, sanitised, fitted to a budget and rendered. Pure."""
