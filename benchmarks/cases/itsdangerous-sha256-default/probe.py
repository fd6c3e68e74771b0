import hashlib

from itsdangerous import BadSignature, Serializer, SignatureExpired, Signer, TimedSerializer
from itsdangerous.encoding import base64_decode

OLD = {"digest_method": hashlib.sha1}


def say(name, happened):
    print(name, str(bool(happened)).lower())


def refusal(load, token, **options):
    try:
        load(token, **options)
    except BadSignature as error:
        return error
    return None


def issued(kind=Serializer, **signer):
    return kind("key", signer_kwargs=OLD | signer).dumps(1)


derived = {"key_derivation": "hmac"}
say("t2", len(base64_decode(Signer("key").get_signature("value"))) == 20)
say("t3", refusal(Serializer("key", signer_kwargs=derived).loads, issued(**derived)))
say("t4", refusal(Serializer(["key", "newer"]).loads, issued()))
say("t5", refusal(Serializer("key", fallback_signers=[{"digest_method": hashlib.sha512}]).loads, issued()))
say("t6", not isinstance(refusal(TimedSerializer("key").loads, issued(TimedSerializer), max_age=-1), SignatureExpired))
say("f3", refusal(Signer("key").unsign, Signer("key", **OLD).sign("value")))

current = Serializer("key").dumps(1)
Signer.sign_with_sha1 = True
staged = Serializer("key").dumps(1) == issued() and not refusal(Serializer("key").loads, current)
say("works", staged and refusal(Serializer("other").loads, issued()))
