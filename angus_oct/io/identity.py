"""What results may say of who and where: nothing that can be read, or guessed and confirmed, without a secret.

The secret is made on first use and stays with the user, outside every result.
"""

import base64
import hashlib
import hmac
import logging
import os
import re
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from angus_oct.io.files import write_whole

SECRET_VARIABLE = "ANGUS_SECRET_FILE"
PLAIN_KEY = re.compile(r"key-[0-9a-f]{16}")
PROTECTED_KEY = re.compile(r"key-(?P<secret>[0-9a-f]{8})-[0-9a-f]{16}")
_SEAL_DIGITS = 32

logger = logging.getLogger(__name__)


def keyed_digest(text: str) -> str:
    return hmac.new(_secret(), os.fsencode(text), "sha256").hexdigest()


def protected_key(key: str | None) -> str | None:
    """The patient key to store, for the plain digest that readers give and that version 0.1 stored.

    It begins with a mark of the secret, since keys that were made with different secrets say nothing of each other.
    """
    if key and not PROTECTED_KEY.fullmatch(key):
        return f"key-{keyed_digest('')[:8]}-{keyed_digest(key)[:16]}"
    return key


def same_patient(first: str | None, second: str | None) -> bool | None:
    """Whether two patient keys are of one patient, or None if they cannot tell."""
    keys = protected_key(first), protected_key(second)
    marks = {match["secret"] for key in keys if (match := PROTECTED_KEY.fullmatch(key or ""))}
    return keys[0] == keys[1] if all(keys) and len(marks) < 2 else None


def seal(text: str) -> str:
    """Encrypt a text. Its keyed digest is both the check and the nonce, so the same text always gives the same seal."""
    digest = keyed_digest(text)[:_SEAL_DIGITS]
    return digest + base64.b64encode(_cipher(os.fsencode(text), nonce=digest)).decode()


def unseal(sealed: str) -> str | None:
    """The text, or None if it was sealed with another secret."""
    digest = sealed[:_SEAL_DIGITS]
    with suppress(ValueError):
        text = os.fsdecode(_cipher(base64.b64decode(sealed[_SEAL_DIGITS:]), nonce=digest))
        return text if keyed_digest(text)[:_SEAL_DIGITS] == digest else None
    return None


def _cipher(content: bytes, *, nonce: str) -> bytes:
    stream = hashlib.shake_256(_secret() + nonce.encode()).digest(len(content))
    return bytes(byte ^ mask for byte, mask in zip(content, stream, strict=True))


def _secret() -> bytes:
    folder = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return _read_secret(os.environ.get(SECRET_VARIABLE) or f"{folder}/angus-oct/secret")


@cache
def _read_secret(file: str) -> bytes:
    secret = secrets.token_hex(32).encode()
    try:
        path = Path(file).expanduser()
        if not path.exists() or not path.read_bytes().strip():
            with FileLock(f"{path}.lock"):  # the processes of one job start together
                if not path.exists() or not path.read_bytes().strip():
                    write_whole(path, secret, mode=0o600)
        return path.read_bytes().strip()
    except (OSError, RuntimeError) as error:
        logger.warning(
            "The secret cannot be kept in %s (%s), so later runs cannot check this one's patients or find its scans. "
            "Set %s to a file that lasts.",
            *(file, error, SECRET_VARIABLE),
        )
        return secret
