"""The working tree, git and the answer folder."""
