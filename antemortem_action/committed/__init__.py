"""What users commit, read back and checked: reports and attestations."""
