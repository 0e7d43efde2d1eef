"""The command line: the one public interface."""
