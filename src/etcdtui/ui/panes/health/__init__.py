"""The Health pane: the members, and etcd's trends on one time axis."""
