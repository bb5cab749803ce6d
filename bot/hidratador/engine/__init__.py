"""The one path of every change: sync, fold, decide, write, confirm."""
