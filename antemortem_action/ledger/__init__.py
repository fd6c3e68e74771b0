"""What was said about the risks of one pull request or branch, and what follows from it."""
