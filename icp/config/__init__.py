"""What a run is asked to be: settings, presets, flags and config files."""
