"""Views that cover the tabs until they are closed."""
