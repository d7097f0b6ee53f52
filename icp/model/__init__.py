"""A trained model, its typed records, its files and the Hub."""
