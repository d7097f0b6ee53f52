"""Training, from top to bottom: `launch` makes runs of a request, `run` builds one, and `trainer` takes its steps."""
