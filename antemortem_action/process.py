"""Set-up for a process that is ours alone: the command's, or the Action's."""

import gc

# More objects than all our imports make, none of which is garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 250_000


def collect_rarely() -> None:
    """Keeps the garbage collector out of the imports, where it would take a seventh of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
