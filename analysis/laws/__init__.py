"""Laws of degree: fitting them to a network, and predicting them from a model."""
