"""Building blocks. All draw by the line, so their cost depends on the screen, not the log."""
