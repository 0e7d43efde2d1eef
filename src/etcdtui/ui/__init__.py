"""The Textual app. `session` does the work in threads; panes and widgets draw and take keys."""
