"""`icp report`: tables and plots over many runs. It reads only their config.json and metrics.json."""
