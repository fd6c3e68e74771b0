"""The card gateway. It charges at most once for each Idempotency-Key, and repeats its first reply after that."""

import json
import urllib.error
import urllib.request

from box_office import settings


class PaymentError(Exception):
    pass


class CardDeclined(PaymentError):
    pass


class GatewayTimeout(PaymentError):
    """No reply came in time. The gateway may have taken the money all the same."""


def charge(card_token, cents, idempotency_key):
    request = urllib.request.Request(
        f"{settings.GATEWAY_URL}/charges",
        data=json.dumps({"card": card_token, "amount": cents}).encode(),
        headers={"Content-Type": "application/json", "Idempotency-Key": idempotency_key},
    )
    try:
        with urllib.request.urlopen(request, timeout=settings.GATEWAY_TIMEOUT_SECONDS) as reply:
            return json.load(reply)["id"]
    except urllib.error.HTTPError as error:
        if error.code == 402:
            raise CardDeclined(card_token) from error
        raise PaymentError(f"gateway answered {error.code}") from error
    except (TimeoutError, urllib.error.URLError) as error:
        raise GatewayTimeout(card_token) from error
