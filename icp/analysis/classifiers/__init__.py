"""What only classifiers need: calibration, outlier exposure, and looks at their classes and splits."""
