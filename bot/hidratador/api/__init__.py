"""The library: `open_board`, and one typed method for each command. Every front end calls it."""
