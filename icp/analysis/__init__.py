"""Measuring a model: its scores, its place in the information plane, and what its dimensions do."""
