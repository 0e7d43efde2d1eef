"""Records in a paste whose lines fit no form: commented out, quoted, cut, or reformatted.

There is no reader for each such shape. `lines.py` picks the lines to look in, `words.py` finds a
message that we know in one, and `beside.py` takes the time, level and values around it. The line is
then rewritten as a record that is marked as partly read, and that holds the line as it was.
"""
