"""The options under which a saved trace was made."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schedcheck.plan.checks import Setup
from schedcheck.plan.options import Options
from schedcheck.plan.targets import Model
from schedcheck.records import replace

if TYPE_CHECKING:
    from schedcheck.trace.itf import Origin


def origin_of(setup: Setup, options: Options, **others: object) -> dict[str, Any]:
    """Files go by their place in the model's folder, so that the two can be moved together."""
    origin = {
        "source": setup.model.manifest.module,
        "model": setup.model.name,
        "design": setup.design,
        "size": setup.size,
        "config": options.config,
        "constants_from": options.constants_from,
        "constants": options.constants,
        **others,
    }
    return {key: _relative(value, setup.model.folder) for key, value in origin.items() if value}


def _relative(value: object, folder: Path) -> object:
    if isinstance(value, tuple):
        return [_relative(item, folder) for item in value]
    return os.path.relpath(value, folder) if isinstance(value, Path) else value


def as_recorded(model: Model, origin: "Origin", options: Options) -> Options:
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
