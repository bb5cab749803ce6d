"""The composite Action: an event or a command in; outputs and a step summary out."""
