"""The rules of the board: pure, with no I/O and no clock."""
