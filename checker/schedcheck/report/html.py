"""The reports as pages that need nothing but themselves."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote

import msgspec

from schedcheck.plan.options import Options
from schedcheck.report import causes, index, legend, marks, rerunning, stale, waits, wording
from schedcheck.results import MutantResult, Result, TracedResult
from schedcheck.tla.printing import clipped

_TEMPLATES = Path(__file__).parent / "templates"
_LEAST_WAIT_PIXELS, _MOST_WAIT_PIXELS = 30, 150
_CODE_OR_STEP = re.compile(r"`(?P<code>[^`\n]+)`|\b[Ss]tep (?P<step>[0-9]{1,9})\b")
_MAX_ARROWS = 60  # More arrows for happens-before would only hide the steps.


@cache
def _environment() -> Any:
    import jinja2  # slow to load

    class CompiledTemplates(jinja2.FileSystemBytecodeCache):
        """Compiling the templates takes longer than many a check, so they are kept as code is."""

        def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
            with suppress(OSError):  # The installation may be read-only.
                super().dump_bytecode(bucket)

    # Compiled code also depends on Jinja, and on the settings in this file.
    version = max(Path(file).stat().st_mtime_ns for file in (jinja2.__file__, __file__))
    environment = jinja2.Environment(
        bytecode_cache=CompiledTemplates(str(_TEMPLATES.parent / "__pycache__"), f"%s.{version}"),
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    style = (_TEMPLATES / "page.css").read_text(encoding="utf-8")
    scripts = {path.name: path.read_text(encoding="utf-8") for path in _TEMPLATES.glob("*.js")}
    digests = (hashlib.sha256(scripts[name].encode()).digest() for name in sorted(scripts))
    allowed = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    environment.globals.update(style=style, scripts=scripts, allowed_scripts=allowed)
    environment.globals.update(causes=causes, waits=waits, wording=wording, index=index)
    environment.globals.update(legend=legend, marks=marks, rerunning=rerunning)
    environment.filters.update(clipped=clipped, link=quote, prose=_prose)
    environment.tests.update(failing=lambda result, is_strict: result.fails(is_strict))
    return environment


def _prose(text: str, last_step: int = -1) -> Any:
    """Escapes a sentence, sets what is in backticks as code, and links the run's steps."""
    from markupsafe import Markup, escape

    def marked_up(match: re.Match[str]) -> str:
        if match["code"]:
            return f"<code>{match['code']}</code>"
        is_of_the_run = int(match["step"]) <= last_step
        return f'<a href="#step-{match["step"]}">{match[0]}</a>' if is_of_the_run else match[0]

    return Markup(_CODE_OR_STEP.sub(marked_up, escape(wording.printable(text))))


def render(template: str, **values: Any) -> str:
    page: str = _environment().get_template(template).render(**values)
    return page


@cache
def prepare_index() -> None:
    """Loads its templates, for a caller that has time to spare now."""
    for template in ("page.html", "listing.html", "index.html"):
        _environment().get_template(template)


def index_page(
    results: Sequence[Result], pages: Mapping[str, str], options: Options, run: str
) -> str:
    """`pages` gives the page of each trace, relative to this one. `run` says what wrote them."""
    is_strict = options.is_strict
    mutants = [result for result in results if isinstance(result, MutantResult)]
    failures = [r for r in results if r.fails(is_strict) and not isinstance(r, MutantResult)]
    return render(
        "mutants.html" if mutants else "index.html",
        generator=stale.generator(options.command),
        run=run,
        results=results,
        pages=pages,
        is_strict=is_strict,
        tally=wording.tally(results, is_strict),
        failures=sorted(failures, key=lambda result: result.ok),
        models=index.models(results, is_strict),
        mutants={f: [m for m in mutants if index.fate(m) == f] for f in get_args(index.Fate)},
    )


def counterexample(result: TracedResult, run: str = "", has_an_index: bool = False) -> str:
    story = result.story
    scenes, race = story.steps(), story.race
    longest = max(scene.seconds for scene in scenes) or 1
    crossing = [(a, b) for a, b in story.edges if scenes[a].actor != scenes[b].actor]
    data = {
        "steps": [
            {
                "title": wording.printable(scene.sentence or scene.action)
                + (" (inferred)" if scene.is_guess else ""),
                "name": scene.name,
                "values": [[name, wording.printable(text)] for name, text in scene.values],
                "changes": [wording.printable(str(change)) for change in scene.changes],
                "picture": scene.picture and msgspec.to_builtins(scene.picture),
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
        run=run,
        has_an_index=has_an_index,
    )
