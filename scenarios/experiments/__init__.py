"""Policy experiments: paired runs of several arms, and their effects with intervals."""
