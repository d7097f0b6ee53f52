"""Ordinary photos: finding and aligning their faces, and putting an edit back."""
