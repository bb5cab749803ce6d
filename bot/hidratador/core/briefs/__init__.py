"""Reads and writes the sections of an issue's body."""
