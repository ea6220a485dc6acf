"""How many people's questions does some program answer? It is a limit on the game, whatever the policy."""

from __future__ import annotations

from collections import Counter

from clause_env import Task, load_graph, load_questions
from clause_env.data.own import spelled_as_in
from clause_env.files import data_dir
from clause_rllib.learning.search import search
from experiments.common import report, table

FOLDERS = {"everyday": "everyday/*/", "geoquery": "geoquery/", "spider": "spider/*/"}
EFFORTS = (1200, 12_000)


def covered(pattern: str) -> Counter[tuple[str, str]]:
    """Questions by their kind, and by what the search found."""
    seen = Counter[tuple[str, str]]()
    for folder in sorted(data_dir().glob(pattern)):
        graph = load_graph(next(folder.glob("graph.*")))
        task, examples = Task(graph), spelled_as_in(graph, load_questions(folder / "test.jsonl", graph)[1])
        for example, query in zip(examples, task.linker.link([e.question for e in examples], keep=True), strict=True):
            for effort in EFFORTS:
                if exact := [plan for plan in search(task.rules, query, example.gold, effort=effort) if plan.f1 == 1]:
                    break
            seen[example.group, "whole" if any(p.complete for p in exact) else "exact" if exact else "none"] += 1
    return seen


def main() -> None:
    rows = []
    for name, pattern in FOLDERS.items():
        seen = covered(pattern)
        whole, none = (sum(n for (_, found), n in seen.items() if found == wanted) for wanted in ("whole", "none"))
        missed = ", ".join(f"{kind} {n}" for (kind, found), n in seen.most_common() if found == "none")
        rows.append([name, seen.total(), 100 - 100 * none / seen.total(), 100 * whole / seen.total(), missed])
    report(
        "coverage",
        "Test questions that some program answers",
        f"The teacher's search, given the answers and up to {EFFORTS[-1]:,} operators for each question. It can miss a "
        "program, and can find one that gives the answers by chance. That is rarer among those that use every topic, "
        "number and negation in the question.",
        table(["Data set", "Questions", "Exact answers, %", "And all of the question used, %", "The rest"], rows),
    )


if __name__ == "__main__":
    main()
