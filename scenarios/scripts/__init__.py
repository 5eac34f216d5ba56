"""Short scripts to copy and change."""
