"""Pages to read and pass on: the builder that all of them share, and the report on one History."""
