"""From a real network to a scenario that grows its twin."""
