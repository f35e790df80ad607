"""Messages for a person, in a terminal or a notebook."""

import re
import sys
from typing import Any

CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def say(message: str) -> None:
    """Progress goes to standard error, except in a notebook, which paints that as a failure."""
    print(without_codes(message), file=sys.stdout if notebook() else sys.stderr, flush=True)


def keep_quiet(message: str) -> None:
    """Says nothing. Unlike a lambda, it can be pickled."""


def without_codes(text: str) -> str:
    """Lines of text, with a space for each character that a terminal would take for a command."""
    return re.sub(CONTROLS, " ", text)


def notebook() -> Any:
    """The IPython shell of the notebook that is running this, or None."""
    # IPython is no sign of one: Keras imports it, perhaps on another thread at this moment.
    shell = sys.modules["IPython"].get_ipython() if "ipykernel.kernelapp" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None
