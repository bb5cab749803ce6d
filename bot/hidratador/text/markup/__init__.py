"""Finds the text that Markdown and HTML hide. Loaded only for text that may hide some."""
