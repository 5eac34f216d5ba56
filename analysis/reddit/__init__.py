"""Reply networks and their growth, after sections 3 to 5 of the TPA paper."""
