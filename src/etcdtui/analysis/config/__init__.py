"""What each start was configured with, and where starts differ."""
