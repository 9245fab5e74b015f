"""A story's claims in words, for a reader who knows no TLA+. Nothing here adds a claim."""

import re
from collections.abc import Iterator

from schedcheck.explain.story import (
    Link,
    StaleRead,
    Story,
)
from schedcheck.limits import LIMITS
from schedcheck.report import marks
from schedcheck.report.blocks import Block, Code, Items, Paragraph, Section, Table
from schedcheck.report.designs import other_designs
from schedcheck.report.nearest import nearest_run
from schedcheck.report.phrases import (
    LISTED,
    all_written,
    capital,
    condition,
    fact,
    joined,
    short,
    steps,
    told,
)
from schedcheck.report.waits import ending, endless_wait, who_waits
from schedcheck.report.wording import step
from schedcheck.results import TracedResult, count


def opening(result: TracedResult) -> list[str]:
    """Returns the first sentences of a report: what went wrong, who waits, and for how long."""
    story, last = result.story, len(result.story.scenes) - 1
    if departure := story.departure:
        when = f"at step {last}" if last else "at the start"
        if line := story.scenes[-1].line:
            when = f"at line {line}"
        if departure.is_in_close:
            when = "in the driver's close(), after the last step"
        return [f"It left the spec: {departure.cause.rstrip('.')}.", f"That came {when}."]
    if result.maximum is not None:
        return []
    meaning = story.meaning.rstrip(".")
    if story.is_deadlock:
        return [
            f"The run is stuck after {step(story, last)}: nothing can happen.",
            *who_waits(story),
        ]
    if result.verdict == "reached":
        first = f"In this run, {meaning}." if meaning else f"This run reaches {result.property}."
    else:
        first = f"This run breaks the rule {f'that {meaning}' if meaning else result.property}."
    if story.loop is not None:
        return [first, *(who_waits(story) or [ending(story)])]
    seconds = sum(scene.seconds for scene in story.scenes)
    wait = f", after {seconds} s of waiting" if seconds else ""
    wrong = marks.wrong_at_the_end(story)[:1] if result.verdict == "violated" else []
    return [
        first,
        f"That happens at {step(story, last)}{wait}.",
        *(f"At the end, {w}." for w in wrong),
    ]


def sections(result: TracedResult) -> list[Section]:
    """Returns the claims in the order in which they are read."""
    story, is_a_failure = result.story, result.verdict == "violated"
    rule = "The broken rule" if story.rule else "What is wrong"
    rule = rule if is_a_failure else "What was reached"
    passing = "that does not fail" if is_a_failure else "that ends otherwise"
    parts = (
        ("departure", "Where it left the spec", _departure(story)),
        ("rule", rule, _rule(result)),
        ("loop", "The deadlock" if story.is_deadlock else "The endless wait", endless_wait(result)),
        ("chain", "How it came about", _chain(story)),
        ("race", "The race", _race(result)),
        ("order", "An order that prevents it", _order(result)),
        ("nearest", f"The nearest run {passing}", nearest_run(story, passing)),
        ("designs", "The other designs, on the same steps", other_designs(result)),
    )
    found = (Section(key, heading, tuple(blocks)) for key, heading, blocks in parts)
    return [section for section in found if section.blocks]


def _departure(story: Story) -> Iterator[Block]:
    if departure := story.departure:
        if departure.differences:
            rows = tuple(tuple(row) for row in departure.differences)
            yield Table(("Variable", "Expected by the spec", "Observed"), rows)
        if departure.stack:
            yield Code(departure.stack)


def _rule(result: TracedResult) -> Iterator[Block]:
    story, blame = result.story, result.story.blame
    if story.rule:
        yield Paragraph(f"{result.property} is defined at {story.rule.at} as:")
        yield Code(story.rule.text)
    if blame and story.loop is None:
        truth = "true" if blame.is_true else "false"
        where = f", for {joined(blame.where)}" if blame.where else ""
        if story.rule and " ".join(story.rule.text.split()).endswith(condition(blame)):
            yield Paragraph(
                f"{capital(truth)} at {blame.at}{where}{', where:' if blame.facts else '.'}"
            )
        else:
            yield Paragraph(f"{capital(truth)} at {blame.at}{where}:")
            yield Code(blame.text)
    for each in story.wait.awaited[:LISTED] if story.wait else ():
        where = f", for {joined(each.where)}" if each.where else ""
        yield Paragraph(f"This must come true, and never does{where} ({each.at}):")
        yield Code(each.text)
        yield from [Items(tuple(fact(item, story) for item in each.facts))] if each.facts else []
    if blame and blame.facts:
        yield Items(tuple(fact(item, story) for item in blame.facts))
    if result.verdict == "violated" and (wrong := marks.wrong_at_the_end(story)):
        yield Paragraph(marks.heading(story))
        yield Items(tuple(wrong))


def _chain(story: Story) -> Iterator[Block]:
    def sentence(link: Link) -> str:
        read = f" (read by {steps(link.readers)})" if link.readers else ""
        return f"{capital(step(story, link.step))} {all_written(link.wrote)}{read}."

    if story.chain[1:]:  # One step alone has been named with the rule's values.
        if len(story.chain) == LIMITS.explaining.chain_steps and story.chain[0].step > 1:
            yield Paragraph("These are only the latest steps that led to it.")
        yield Items(tuple(map(sentence, story.chain)))


def ordering(result: TracedResult) -> str:
    """Returns the paragraph that names the race, if there is one."""
    story, race, run = result.story, result.story.race, result.story.nearest
    if race is None or run is None:
        return ""
    first, other = step(story, race.first), f"step {race.second}"
    if race.due:
        named = f"{first} happens while another step ({told(race.due)}) is possible too"
        other = "that other step"
    else:
        named = f"{first} comes before {step(story, race.second or 0)}"
    outcome = "does not fail" if result.verdict == "violated" else "ends otherwise"
    sentences = [f"The race: {named}.", f"If {other} comes first, the run {outcome}."]
    if race.moved:
        names = [step(story, m.origin) if m.origin else told(m) for m in race.moved]
        what = "Other steps move" if names[1:] else "Another step moves"
        sentences.append(f"{what} ahead of step {race.first} too: {joined(names)}.")
    if run.lost:
        sentences.append(f"{capital(steps(run.lost))} of this run would then not happen.")
    return " ".join(sentences)


def _race(result: TracedResult) -> Iterator[Block]:
    story = result.story
    if story.race:
        yield Paragraph(ordering(result))
        stale = story.race.stale
        if stale and (stale.user or stale.reader == story.race.first):
            yield Paragraph(_stale(stale, story))
    elif story.is_cut_short and result.verdict == "violated":
        yield Paragraph("The search for a race or another cause was cut short.")


def _stale(stale: StaleRead, story: Story) -> str:
    change, reader = stale.values[0], capital(step(story, stale.reader))
    names = [*dict.fromkeys(re.sub(" (gains|loses)$", "", each.name) for each in stale.values)]
    has_one_value = change.before and not names[1:]
    old = f", which is {short(change.before)}" if has_one_value else ""
    sentences = [f"{reader} relies on {joined(names)}{old}."]
    if stale.writer:
        user = step(story, stale.user) if stale.user else ""
        used = f", and {user} still uses the result of step {stale.reader}" if user else ""
        them = "them" if names[1:] else "it"
        sentences.append(f"Then {step(story, stale.writer)} changes {them}{used}.")
    elif stale.missed is not None:
        missed = capital(step(story, stale.missed))
        lagging = "they have" if names[1:] else f"{names[0]} has"
        sentences.append(f"{missed} has happened, but {lagging} not caught up yet.")
    if has_one_value and not stale.writer:
        sentences.append(f"In the other order it is {short(change.after)}.")
    return " ".join(sentences)


def _order(result: TracedResult) -> Iterator[Block]:
    order = result.story.order
    if order is None:
        return
    outcome = f"{result.property} would hold in all"
    if result.story.is_deadlock:
        outcome = "there would be no deadlock in any of"
    elif result.verdict == "reached":
        outcome = f"{result.property} would not be reached in any of"
    elif result.story.loop is not None:
        outcome = f"{result.property} would hold on every fair run through all"
    within = " within the CONSTRAINT" if order.is_constrained else ""
    sentences = [
        f"If {order.waiter} always waited for {joined(order.awaited)}, {outcome} "
        f"{count(order.states, 'state')}{within}.",
        f"To wait means not to happen while {joined(order.awaited, 'or')} is possible.",
    ]
    if order.constants:
        values = ", ".join(f"{name} = {value}" for name, value in order.constants)
        sentences.append(f"The model is large, so this was checked only at a small size: {values}.")
    yield Paragraph(" ".join(sentences))
