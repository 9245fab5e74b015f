"""The options under which a saved trace was made."""

from dataclasses import replace

from schedcheck.model.options import Options
from schedcheck.model.targets import Model
from schedcheck.trace.itf import Origin


def as_recorded(model: Model, origin: Origin, options: Options) -> Options:
    """The trace's own design, size and constants apply, unless the options name others."""
    design = origin.design or model.manifest.driver.implements
    own_config = model.folder / origin.config if origin.config else None
    own_constants = model.folder / origin.constants_from if origin.constants_from else None
    return replace(
        options,
        designs=options.designs or ((design,) if design else ()),
        size=options.size or origin.size,
        config=options.config or own_config,
        constants_from=options.constants_from or own_constants,
        constants=origin.constants | options.constants,
    )
