"""All records as columns, their text as compressed pages, and queries over both."""
