"""Who holds or owns each seat."""

import threading
import time

from box_office import settings


class SeatTaken(Exception):
    pass


class Seats:
    def __init__(self):
        self._lock = threading.Lock()
        self._holds = {}
        self._sold = {}

    def hold(self, seat, order_id):
        with self._lock:
            _, expires = self._holds.get(seat, (None, 0))
            if seat in self._sold or expires > time.monotonic():
                raise SeatTaken(seat)
            self._holds[seat] = (order_id, time.monotonic() + settings.SEAT_HOLD_SECONDS)

    def release(self, seat):
        with self._lock:
            self._holds.pop(seat, None)

    def sell(self, seat, order_id):
        with self._lock:
            self._sold[seat] = order_id
            self._holds.pop(seat, None)
