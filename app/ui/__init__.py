"""The markup, scripts and styles that the tabs share."""
