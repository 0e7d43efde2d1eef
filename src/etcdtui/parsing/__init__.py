"""Bytes to records: peel the wrappers, read the innermost record, know what it says."""
