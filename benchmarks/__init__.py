"""Timings, as ratios measured in one run. Every server is a loopback one, so they measure plumbing, not judgement."""
