"""Measuring the gate's judgement on plans whose labels and flaws are known."""
