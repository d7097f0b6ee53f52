"""What only the runs and files of earlier releases need."""
