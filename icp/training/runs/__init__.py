"""Runs on disk: what a command plans, their folders and state, and going on from an earlier one."""
