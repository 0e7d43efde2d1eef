"""The Config pane: every startup setting, side by side."""
