"""What a command will do and cost: its plan, a dry run, and the length that fits a time."""
