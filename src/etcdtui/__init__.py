"""A terminal explorer for etcd's logs. Only the command line is a public interface."""

__version__ = "0.1.0"
