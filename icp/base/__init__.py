"""What every other folder uses: the error for users, atomic files, and reading images."""
