"""Each command parses its words, calls the board once, and returns the result."""
