"""Files of the repository that a wheel carries inside the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def shipped(path: str) -> Path:
    """The wheel's copy or, in a checkout, the file itself."""
    copy = _PACKAGE / "shipped" / path
    return copy if copy.exists() else _PACKAGE.parent / path
