"""z draws a sketch, and y encodes what the sketch left out."""
