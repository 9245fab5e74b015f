"""Why a run fails, in words."""

from schedcheck.explain.story import Blame, Exit, Race, Scene, Story
from schedcheck.report.wording import step
from schedcheck.results import TracedResult
from schedcheck.tla.printing import clipped

_LISTED = 5
_NO_RACE = {
    "sequential": "The run is sequential: each step is made possible by the one before it.",
    "no swap": "No race was found: no single swap of two concurrent steps avoids it.",
    "undecided": "No race was found, but not every other order could be tried.",
}


def paragraphs(result: TracedResult) -> list[str]:
    story = result.story
    return [*filter(None, (ordering(result), _last_chance(story), _wipe(story), *_waiting(story)))]


def ordering(result: TracedResult) -> str:
    story, found = result.story, result.story.ordering
    if found.race:
        return _race(found.race, story, result.verdict == "violated")
    if swap := found.history_only:
        return (
            f"No race is named. With {step(story, swap.second or 0)} before "
            f"{step(story, swap.first)} the system ends in the same state. That swap changes only "
            f"{', '.join(swap.over)}, on which no guard and no other variable depends."
        )
    return _NO_RACE.get(found.kind, "") if len(story.steps()) > 2 else ""


def _told(scene: Scene) -> str:
    return scene.sentence or scene.action


def _race(race: Race, story: Story, is_a_failure: bool) -> str:
    kind = "due" if race.is_fair else "possible"
    second = (
        f"a step that was {kind} ({_told(race.due)})" if race.due else step(story, race.second or 0)
    )
    opening = f"The race: {step(story, race.first)} comes before {second}."
    over = ", ".join(race.over[:_LISTED])
    if news := race.news:
        return (
            f"{opening} So step {race.first} acts on {over}, which does not yet reflect "
            f"{step(story, news.step)}, while what follows it reads {', '.join(news.changed)} "
            f"afresh ({_told(news.reader)})."
        )
    if race.through:
        return f"{opening} That leads to a step that also touches {over} ({_told(race.through)})."
    if race.is_fair:
        return f"{opening} Both touch {over}."
    lost = ", ".join(map(str, race.impossible[:_LISTED]))
    if len(race.impossible) > _LISTED:
        lost += ", ..."
    why = f": {'steps' if race.impossible[1:] else 'step'} {lost} cannot happen." if lost else "."
    outcome = "do not fail" if is_a_failure else "do not reach it"
    return f"{opening} Both touch {over}. Run the other way round, these steps {outcome}{why}"


def _last_chance(story: Story) -> str:
    chance = story.ordering.last_chance
    if chance is None:
        return ""
    steps = [*map(_told, chance.instead)]
    if steps[0] == _told(story.scene(chance.step)):  # The two choices have the same name.
        steps[0] += f" ({'; '.join(clipped(str(c)) for c in chance.instead[0].changes[:_LISTED])})"
    if len(steps) > _LISTED:
        steps[_LISTED - 1 :] = [f"{len(steps) - _LISTED + 1} more steps"]
    when = f"after step {chance.step - 1}" if chance.step > 1 else "at the start"
    return (
        f"The failure could still have been avoided {when}, in this way: {', then '.join(steps)}. "
        "After that, only a new event could avoid it."
    )


def _wipe(story: Story) -> str:
    wipe = story.ordering.wipe
    if wipe is None:
        return ""
    return (
        f"Look at {step(story, wipe.left_by)}: it assigns {wipe.variable}, but leaves it "
        f"{wipe.value}, as {step(story, wipe.step)} reset it. With {wipe.variable} as it was "
        f"before that, step {len(story.scenes) - 1} would not lead here."
    )


def _condition(item: Blame) -> str:
    return " ".join(item.text.split())


def _waiting(story: Story) -> list[str]:
    if story.wait is None:
        return []
    awaited = story.wait.awaited
    who = f"The one that waits is {', '.join(awaited.where)}" if awaited.where else "The run waits"
    opening = f"{who}: {_condition(awaited)} stays false forever."
    return [opening, *(_exit(item, story) for item in story.wait.exits)]


def _exit(item: Exit, story: Story) -> str:
    effect = "would end" if item.is_direct else "could help to end"
    opening = f"{item.action} {effect} the wait, but"
    if item.guard and item.why == "no choice":
        return f"{opening} is disabled: {item.guard.text} is empty at {item.guard.at}."
    if guard := item.guard:
        text, when = _condition(guard), "" if guard.step is None else f"after step {guard.step}, "
        values = [*guard.where, *(f"{f.text} is {f.value}" for f in guard.facts if f.text in text)]
        where = f", where {', '.join(values[:_LISTED])}" if values else ""
        truth = "true" if guard.is_true else "false"
        return f"{opening} is disabled: {when}{text} is {truth} at {guard.at}{where}."
    if item.why == "weakly fair":
        cause = f", and {step(story, item.step)} disables it each time round" if item.step else ""
        return f"{opening} is only weakly fair{cause}."
    if item.why == "fair with others":
        return f"{opening} has no fairness of its own: {step(story, item.step or 0)} meets it."
    return f"{opening} no fairness condition says that it must happen."
