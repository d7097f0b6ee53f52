"""What people read about a model: cards, plots, tables and reports."""
