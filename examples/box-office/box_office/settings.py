"""Limits and addresses."""

import os

GATEWAY_URL = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8400")
GATEWAY_TIMEOUT_SECONDS = 8
SEAT_HOLD_SECONDS = 300
