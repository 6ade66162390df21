"""Makes keys and tokens with PyJWT. Prints the key set, and the tokens that a service must accept and refuse."""

import base64
import hmac
import json
import sys
import time

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

SECRET = sys.argv[1]
NOW = int(time.time())
CLAIMS = {"iss": "issuer", "aud": "orders", "sub": "first", "exp": NOW + 3600}
KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}
WEAK = rsa.generate_private_key(65537, 1024)


def jwk(algorithm, key, kid):
    return jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | {"kid": kid}


def token(algorithm="RS256", key=None, headers=None, **changes):
    claims = {name: value for name, value in (CLAIMS | changes).items() if value is not None}
    return jwt.encode(claims, key or KEYS[algorithm], algorithm, {"kid": algorithm} if headers is None else headers)


def signed_with_the_public_key():
    pem = (
        KEYS["RS256"]
        .public_key()
        .public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    text = token("HS256", SECRET, {"kid": "RS256"}).rpartition(".")[0]
    return f"{text}.{base64.urlsafe_b64encode(hmac.digest(pem, text.encode(), 'sha256')).decode().rstrip('=')}"


stranger = ec.generate_private_key(ec.SECP256R1())
head, _, signature = token().split(".")
good = {algorithm: token(algorithm) for algorithm in KEYS} | {
    "HS256": token("HS256", SECRET),
    "no kid": token("ES256", headers={}),
    "several audiences": token(aud=["other", "orders"], exp=NOW + 3600.5, nbf=NOW),
    "second": token(sub="second"),
}
bad = {
    "expired": token(exp=NOW - 60),
    "no expiry": token(exp=None),
    "early": token(nbf=NOW + 600),
    "issuer": token(iss="other"),
    "no issuer": token(iss=None),
    "audience": token(aud=["other"]),
    "no audience": token(aud=None),
    "no subject": token(sub=None),
    "none": jwt.encode(CLAIMS, None, "none"),
    "another algorithm": token("PS256", KEYS["RS256"], {"kid": "RS256"}),
    "confusion": signed_with_the_public_key(),
    "own key": token("ES256", stranger, {"jwk": jwk("ES256", stranger, "x")}),
    "weak key": token("RS256", WEAK, {"kid": "weak"}),
    "critical": token(headers={"crit": ["x"], "x": 1}),
    "changed": f"{head}.{token(sub='second').split('.')[1]}.{signature}",
    "garbage": "a.b.c",
}
keys = [jwk(algorithm, key, algorithm) for algorithm, key in KEYS.items()] + [jwk("RS256", WEAK, "weak")]
json.dump({"keys": keys, "good": good, "bad": bad}, sys.stdout)
