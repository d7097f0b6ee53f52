"""Teaching a face decoder its attribute sliders from labels."""
