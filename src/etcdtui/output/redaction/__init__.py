"""Replacing every name in the logs with a stand-in, for sharing them in public."""
