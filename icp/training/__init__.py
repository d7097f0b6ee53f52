"""Recipes, the loop and resumable state. `options`, `settings` and `recipes` are plain data and need no torch."""
