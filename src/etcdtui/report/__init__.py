"""What the Overview pane and the `report` command show.

A `Digest` holds all that was read, and makes a `Report` for any `Scope`. From a report come
its `verdict`, its `history` of events, and the `lanes` that draw that against time.
"""
