"""Short content hashes."""


def digest(text: str, length: int = 16) -> str:
    from hashlib import sha256  # the read commands never hash, and OpenSSL is slow to load

    return sha256(text.encode(errors="replace")).hexdigest()[:length]
