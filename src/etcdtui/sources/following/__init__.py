"""Following files as they grow, through rotations, truncations and deletions."""
