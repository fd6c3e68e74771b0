"""AWS Signature Version 4 for one POST. botocore, which would do it, is over 30 MB."""

import hashlib
import hmac
import time
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

_ALGORITHM = "AWS4-HMAC-SHA256"


@dataclass(frozen=True, repr=False)
class AwsKeys:
    key_id: str
    secret: str
    session_token: str
    region: str
    service: str

    def sign(self, url: str, body: bytes) -> dict[str, str]:
        """The headers that sign this request. `url` is as it goes on the wire."""
        parts, now = urlsplit(url), time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        headers = {"host": parts.netloc, "x-amz-date": now}
        if self.session_token:
            headers["x-amz-security-token"] = self.session_token
        names = ";".join(headers)
        query = sorted(pair.partition("=")[::2] for pair in parts.query.split("&") if pair)
        request = [
            "POST",
            quote(parts.path),
            "&".join(f"{name}={value}" for name, value in query),
            "".join(f"{name}:{value}\n" for name, value in headers.items()),
            names,
            hashlib.sha256(body).hexdigest(),
        ]
        scope = [now[:8], self.region, self.service, "aws4_request"]
        statement = [_ALGORITHM, now, "/".join(scope), hashlib.sha256("\n".join(request).encode()).hexdigest()]
        signature = f"AWS4{self.secret}".encode()
        for text in (*scope, "\n".join(statement)):
            signature = hmac.digest(signature, text.encode(), "sha256")
        fields = f"Credential={self.key_id}/{'/'.join(scope)}, SignedHeaders={names}, Signature={signature.hex()}"
        return headers | {"authorization": f"{_ALGORITHM} {fields}"}
