"""The gateway: an agent's way to its model, on which the key stays outside."""
