"""A trained model, its typed records, its files and the Hub. `settings` is plain data and needs no torch."""
