"""Random legal actions under random caps: is a cap ever exceeded?"""

from __future__ import annotations

import random
import sys
from collections import Counter

from tokenizers import Tokenizer

from clause_env.budget import Budget, Costs
from clause_env.data.questions import limited
from clause_env.rules.cuts import CUTS, ILLEGAL
from clause_env.rules.episode import Episode
from clause_env.rules.moves import Verb
from clause_env.task import Task
from clause_env.text.tokenizer import DEFAULT_TOKENIZER
from experiments.common import dataset, report, table

EPISODES = {"world": 60_000, "metaqa": 20_000, "factkg": 10_000, "hotpotqa": 10_000}


def play_randomly(name: str, count: int) -> Counter[str]:
    data, chance, seen = dataset(name), random.Random(0), Counter[str]()
    task, tokenizer = Task(data.graph, claims=() if data.claims else None), Tokenizer.from_pretrained(DEFAULT_TOKENIZER)
    queries = task.linker.link([e.question for e in limited(data.train, 1000)], keep=True)
    for _ in range(count):
        # Small caps, 0 among them, are the likeliest.
        caps = Costs(*(int((highest + 1) ** chance.random()) - 1 for highest in (300, 20, 600)))
        episode = Episode(task.rules, chance.choice(queries), Budget(caps))
        while not episode.done:
            index = chance.randrange(len(episode.choices))
            cuts = [cut for cut, quote in enumerate(episode.choices[index].quotes) if quote != ILLEGAL]
            episode.step(index * CUTS + chance.choice(cuts))
        # Counted afresh from what the episode holds, not from its own totals alone.
        steps = sum(move.choice.verb in (Verb.CONTINUE, Verb.BACKTRACK, Verb.REFINE) for move in episode.moves)
        tokens = len(tokenizer.encode(episode.context.text))
        costs = (max(len(episode.subgraph), episode.costs.edges), steps, tokens)
        seen["Decisions"] += len(episode.moves)
        seen["With a cap of 0"] += 0 in caps
        seen["Reached a cap above 0"] += any(cost == cap > 0 for cost, cap in zip(costs, caps, strict=True))
        seen["Wrong token counts"] += tokens != episode.costs.tokens
        seen["Violations"] += any(cost > cap for cost, cap in zip(costs, caps, strict=True))
    return seen


def main() -> None:
    results = {name: play_randomly(name, count) for name, count in EPISODES.items()}
    rows = [[name, EPISODES[name], *seen.values()] for name, seen in results.items()]
    report("caps", "Random legal actions under random caps", table(["Data set", "Episodes", *results["world"]], rows))
    sys.exit(any(seen["Violations"] or seen["Wrong token counts"] for seen in results.values()))


if __name__ == "__main__":
    main()
