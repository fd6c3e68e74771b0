"""The checks before a push: the agent judges, and this keeps the record."""
