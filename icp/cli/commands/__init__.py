"""What each `icp` command takes. The docstrings are its help, and imports wait until a command runs."""
