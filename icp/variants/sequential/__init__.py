"""y joins late, and a solved regression keeps it from z."""
