"""Buying a seat. Each request runs in a thread of its own."""

import itertools
import logging
import threading
import time
import uuid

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
        charge_id = self._charge(order)
        # Invoice numbers must have no gaps, and follow the order in which charges are confirmed.
        with self._ledger_lock:
            invoice = next(self._invoice_numbers)
            self.ledger.append((invoice, order.id, charge_id, order.cents))
        return invoice

    def _charge(self, order):
        key = str(uuid.uuid4())
        for _ in range(ATTEMPTS - 1):
            try:
                return self._attempt(order, key)
            except gateway.GatewayTimeout:
                time.sleep(1)
        return self._attempt(order, key)

    def _attempt(self, order, key):
        try:
            return gateway.charge(order.card_token, order.cents, key)
        except gateway.GatewayTimeout:
            logging.warning("The charge for order %s timed out.", order.id)
            raise
