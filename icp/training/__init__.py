"""Recipes, the loop and resumable state. `options`, `plans` and `recipes` are plain data and need no torch."""
