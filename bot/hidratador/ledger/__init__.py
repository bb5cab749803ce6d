"""The SQLite file that mirrors boards and holds the local one."""
