"""Encoders (N×C×H×W in [0, 1] -> N×F) and decoders (N×D -> N×C×H×W), built by name."""
