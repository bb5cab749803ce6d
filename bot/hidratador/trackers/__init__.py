"""Trackers move threads and know no rules."""
