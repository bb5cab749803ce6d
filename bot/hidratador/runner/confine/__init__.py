"""Keeps an agent, and the commands run on its work, to their own folder."""
