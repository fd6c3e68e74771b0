"""The stages of a run, in their order: plans, review, commands, push."""
