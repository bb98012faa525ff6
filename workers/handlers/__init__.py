"""What a runner can be asked to do. Each module here registers its handlers with `@runs` or `@answers`."""

from importlib import import_module
from pkgutil import iter_modules

from workers.handlers.registry import HANDLERS, Handler


def all_handlers() -> dict[str, Handler]:
    """Every handler, by the name of its kind of job or of its call."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return HANDLERS
