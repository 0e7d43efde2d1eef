"""The one kind of failure that is the user's to mend."""


class UserError(Exception):
    """A wrong call or an unreadable source. Its text is one line: the cause, then the remedy."""
