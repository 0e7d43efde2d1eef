"""Where bytes come from. Every source is a generator of the events in `events`."""
