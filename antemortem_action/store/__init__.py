"""What is remembered from one run to the next: raw answers, and the risks that they led to."""
