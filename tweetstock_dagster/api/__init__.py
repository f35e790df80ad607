"""The Python interface. `OpenLake` and the commands are both thin layers over the modules here.

Every command imports some of them, so each imports what is heavy inside its functions.
"""

from collections.abc import Callable

Say = Callable[[str], None]
