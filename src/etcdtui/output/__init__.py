"""Results as text, JSON, Markdown and raw lines, for the commands and for the app alike."""
