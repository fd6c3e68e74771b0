"""What a repository asks of its plans: `.antemortem.toml`."""
