"""A folder or an address, in a type that cannot print its secret."""

import re
from pathlib import Path
from typing import Annotated, Self, TypeVar
from urllib.parse import unquote

from pydantic import AfterValidator

# A password may hold any mark, so it runs to the last @. With none, as in abfs://lake@host, all is a place.
_ADDRESS = re.compile(r"://(?:[^\s:/]*:(?P<password>.*)@)?(?P<place>[^\s?]*)(?:\?(?P<query>\S*))?")
# Shorter values of a query, such as sp=r, are no secret, and hiding them would garble a message.
_SHORTEST_TOKEN = 8

_Place = TypeVar("_Place", str, Path)


class Address(str):
    """As text, it lacks the credentials. Only `reveal` has them, for the client that signs in.

    >>> address = Address("sftp://ann:s3cret@host/in?sig=c2lnbmVk")
    >>> address, address.scrub("530 s3cret or c2lnbmVk is wrong")
    ('sftp://host/in', '530 *** or *** is wrong')
    """

    _whole: str

    def __new__(cls, given: str) -> Self:
        address = super().__new__(cls, without_credentials(given))
        address._whole = given._whole if isinstance(given, Address) else given
        return address

    @property
    def is_remote(self) -> bool:
        return "://" in self

    def reveal(self) -> str:
        return self._whole

    def scrub(self, message: object) -> str:
        """A client's message, which may quote the address or any part of it."""
        text = str(message).replace(self._whole, self)
        for secret in sorted(self._secrets(), key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
        return text

    def _secrets(self) -> set[str]:
        found: set[str] = set()
        for match in _ADDRESS.finditer(self._whole):
            password = match["password"] or ""
            tokens = re.split("[&=]", match["query"] or "")
            found |= {password, *re.split("[/?#@:&=]", password)}
            found |= {*re.findall("password=([^&]*)", match["query"] or "")}
            found |= {token for token in tokens if len(token) >= _SHORTEST_TOKEN}
        return {spelling for secret in found if secret for spelling in (secret, unquote(secret))}


class DefaultFolder(Address):
    """One that nobody has named, so it may not have been made yet."""


def without_credentials(text: str) -> str:
    """
    >>> without_credentials("sftp://ann:s3/c@ret@host/in is wrong")
    'sftp://host/in is wrong'
    >>> without_credentials("abfs://lake@host/in?sig=s3cret")
    'abfs://lake@host/in'
    """
    # With a ? before the last @, what follows may be the rest of a query.
    return _ADDRESS.sub(
        lambda found: "://" + ("***" if "?" in (found["password"] or "") else found["place"]), text
    )


def usable(place: _Place) -> _Place:
    """A variable's value is easily mistyped."""
    try:
        Path(place).expanduser()
    except RuntimeError:
        raise ValueError(f"{Path(place).parts[0]} is nobody's home folder. Write it like ~/data") from None
    if "\0" in str(place):
        raise ValueError("a path cannot hold the character NUL")
    return place


Place = Annotated[str, AfterValidator(usable), AfterValidator(Address)]
