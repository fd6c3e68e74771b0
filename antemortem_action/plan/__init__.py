"""Finding plans, and reading them as their authors meant them."""
