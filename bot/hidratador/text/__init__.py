"""Markdown, hidden text, quoting and redaction. It knows nothing of tasks."""
