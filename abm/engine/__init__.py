"""The turn protocol, the state that it acts on, and the machinery that compiles them."""
