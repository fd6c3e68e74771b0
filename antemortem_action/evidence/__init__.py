"""The source that a model may see, and the verification of what it quotes."""
