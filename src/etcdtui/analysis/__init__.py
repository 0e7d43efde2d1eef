"""Slow requests, configuration, cluster history and findings, all derived from the index."""
