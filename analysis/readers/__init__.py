"""Real networks in: edge lists, tables and graphs, as Histories."""
