"""What a terminal shows. These load rich, so nothing imports them for a pipe."""
