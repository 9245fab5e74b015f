"""The reports as pages that need nothing but themselves."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import quote

from schedcheck.report import causes, legend, marks, rerunning, wording
from schedcheck.results import Result, TracedResult
from schedcheck.tla.printing import clipped

_TEMPLATES = Path(__file__).parent / "templates"
_LEAST_WAIT_PIXELS, _MOST_WAIT_PIXELS = 30, 150
_REPLAY = "schedcheck replay"
_MAX_ARROWS = 60  # More arrows for happens-before would only hide the steps.


@cache
def _environment() -> Any:
    import jinja2  # slow to load

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    script, style = (
        (_TEMPLATES / n).read_text(encoding="utf-8") for n in ("stepper.js", "page.css")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(
        causes=causes, wording=wording, script=script, style=style, script_digest=digest
    )
    environment.globals.update(legend=legend, marks=marks, rerunning=rerunning)
    environment.filters.update(clipped=clipped, link=quote)
    return environment


def render(template: str, **values: Any) -> str:
    page: str = _environment().get_template(template).render(**values)
    return page


def prepare_index() -> None:
    """Compiles its templates, for a caller that has time to spare now."""
    for template in ("page.html", "index.html"):
        _environment().get_template(template)


def index(results: Sequence[Result], pages: Mapping[str, str], is_replay: bool = False) -> str:
    """`pages` gives the page of each trace, relative to this one."""
    models = {
        name: wording.overview([result for result in results if result.model == name])
        for name in dict.fromkeys(result.model for result in results)
    }
    cells = [r for _, rows in models.values() for row in rows for r in row.by_engine.values()]
    values = {"results": results, "models": models, "pages": pages, "cells": cells}
    return render("index.html", generator=_REPLAY if is_replay else "schedcheck", **values)


def is_of_a_replay(index: bytes) -> bool:
    return f'<meta name="generator" content="{_REPLAY}">'.encode() in index


def counterexample(result: TracedResult) -> str:
    story = result.story
    scenes, race = story.steps(), story.ordering.race
    longest = max(scene.seconds for scene in scenes) or 1
    crossing = [(a, b) for a, b in story.ordering.edges if scenes[a].actor != scenes[b].actor]
    data = {
        "steps": [
            {
                "title": wording.printable(scene.sentence or scene.action),
                "name": scene.name,
                "values": [[name, wording.printable(text)] for name, text in scene.values],
                "changes": [wording.printable(str(change)) for change in scene.changes],
                "picture": scene.picture and asdict(scene.picture),
            }
            for scene in scenes
        ],
        "race": race and [race.first, race.second or "due"],
        "files": {
            key: Path(path).name for key in ("trace", "test") if (path := getattr(result, key))
        },
        "command": rerunning.command_around_the_trace(result),
        "order": crossing if len(crossing) <= _MAX_ARROWS else [],
    }
    return render(
        "counterexample.html",
        result=result,
        story=story,
        race=race,
        lanes=[*dict.fromkeys(scene.actor for scene in (*scenes[1:], race and race.due) if scene)],
        times=[*accumulate(scene.seconds for scene in scenes)],
        heights=[max(_LEAST_WAIT_PIXELS, _MOST_WAIT_PIXELS * s.seconds // longest) for s in scenes],
        data=data,
    )
