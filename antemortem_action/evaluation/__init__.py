"""Measuring the gate's judgement on plans and changes whose flaws are known."""
