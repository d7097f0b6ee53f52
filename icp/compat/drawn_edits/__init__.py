"""Release 2's face sliders, which the decoder learns from retouchings that are drawn in code."""
