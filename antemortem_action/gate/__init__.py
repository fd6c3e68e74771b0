"""From risks to a result: the decision, the blockers and the report."""
