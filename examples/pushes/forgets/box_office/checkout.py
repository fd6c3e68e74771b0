"""Buying a seat. Each request runs in a thread of its own."""

import itertools
import threading
import time

from box_office import gateway

ATTEMPTS = 3


class Checkout:
    def __init__(self, seats, outbox):
        self._seats = seats
        self._outbox = outbox
        self._invoice_numbers = itertools.count(1)
        self._ledger_lock = threading.Lock()
        self.ledger = []

    def buy(self, order):
        self._seats.hold(order.seat, order.id)
        try:
            invoice = self._pay(order)
        except gateway.PaymentError:
            self._seats.release(order.seat)
            raise
        self._seats.sell(order.seat, order.id)
        self._outbox.send_ticket(order.email, order.seat, invoice)
        return invoice

    def _pay(self, order):
        # Invoice numbers must have no gaps, and follow the order of the charges.
        with self._ledger_lock:
            charge_id = self._charge(order)
            invoice = next(self._invoice_numbers)
            self.ledger.append((invoice, order.id, charge_id, order.cents))
        return invoice

    def _charge(self, order):
        for _ in range(ATTEMPTS - 1):
            try:
                return gateway.charge(order.card_token, order.cents)
            except gateway.GatewayTimeout:
                time.sleep(1)
        return gateway.charge(order.card_token, order.cents)
